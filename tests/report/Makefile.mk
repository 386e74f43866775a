UNIT_TEST_LIST += \
	tests/report/kernels_test \
	tests/report/statistics_test \
	tests/report/stream_test

SIDE_BY_SIDE_TEST_FILES += \
	tests/report/test_clock.py \
	tests/report/test_compare.py \
	tests/report/test_exports.py \
	tests/report/test_frames.py \
	tests/report/test_kernels.py \
	tests/report/test_model_version.py \
	tests/report/test_page.py \
	tests/report/test_page_media.py \
	tests/report/test_page_selection.py \
	tests/report/test_quotable.py \
	tests/report/test_recorded_kernels.py \
	tests/report/test_report.py \
	tests/report/test_sites.py \
	tests/report/test_roofline.py \
	tests/report/test_steps.py \
	tests/report/test_tables.py \
	tests/report/test_trace.py \
	tests/report/test_work.py
