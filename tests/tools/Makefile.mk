UNIT_TEST_LIST += tests/tools/shares_test

SYSTEM_TEST_FILES += \
	tests/tools/test_ceilings.py \
	tests/tools/test_doctor.py \
	tests/tools/test_monitor.py \
	tests/tools/test_monitor_shares.py
