UNIT_TEST_LIST += \
	tests/analysis/assembly_test \
	tests/analysis/cpu_per_phase_test \
	tests/analysis/error_bar_test \
	tests/analysis/functions_test \
	tests/analysis/least_squares_test \
	tests/analysis/loop_test \
	tests/analysis/matrices_test \
	tests/analysis/model_test \
	tests/analysis/node_meters_test \
	tests/analysis/power_grid_test \
	tests/analysis/processes_test \
	tests/analysis/roles_test \
	tests/analysis/terms_test

SIDE_BY_SIDE_TEST_FILES += \
	tests/analysis/test_estimates.py \
	tests/analysis/test_findings.py \
	tests/analysis/test_merge.py

SYSTEM_TEST_FILES += \
	tests/analysis/test_attribution.py \
	tests/analysis/test_functions.py \
	tests/analysis/test_iterations.py \
	tests/analysis/test_node_meters.py \
	tests/analysis/test_symbols.py

SIDE_BY_SIDE_TEST_FILES += tests/analysis/test_accuracy.py
SIDE_BY_SIDE_TEST_FILES += tests/analysis/test_precise.py
SYSTEM_TEST_FILES += tests/analysis/test_assembly.py tests/analysis/test_stacks.py
