UNIT_TEST_LIST += tests/waits/snapshots_test tests/waits/saved_snapshots_test

SIDE_BY_SIDE_TEST_FILES += \
	tests/waits/test_io.py \
	tests/waits/test_rank_option.py \
	tests/waits/test_reports.py

SYSTEM_TEST_FILES += \
	tests/waits/test_faults.py \
	tests/waits/test_waits.py
