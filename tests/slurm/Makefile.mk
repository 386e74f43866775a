SIDE_BY_SIDE_TEST_FILES += \
	tests/slurm/test_accounting.py \
	tests/slurm/test_allocation.py \
	tests/slurm/test_launchers.py \
	tests/slurm/test_slurm.py \
	tests/slurm/test_spank.py
