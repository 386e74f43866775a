UNIT_TEST_LIST += tests/preload/pacing_test

SIDE_BY_SIDE_TEST_FILES += \
	tests/preload/test_bindings.py \
	tests/preload/test_gpu_ranges.py \
	tests/preload/test_harmless.py \
	tests/preload/test_interposer.py \
	tests/preload/test_old_libc.py \
	tests/preload/test_python.py \
	tests/preload/test_sites.py

SYSTEM_TEST_FILES += \
	tests/preload/test_polling.py \
	tests/preload/test_regions.py
