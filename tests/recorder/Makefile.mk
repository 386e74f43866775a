UNIT_TEST_LIST += tests/recorder/gpu_energy_test tests/recorder/sample_rate_test \
	tests/recorder/update_clock_test tests/recorder/sampling_test tests/recorder/unwinder_test \
	tests/recorder/page_cursor_test tests/recorder/call_trace_test

SIDE_BY_SIDE_TEST_FILES += tests/recorder/test_survival.py

SYSTEM_TEST_FILES += tests/recorder/test_gpu_meter.py tests/recorder/test_full_socket.py tests/recorder/test_gpus.py
SYSTEM_TEST_FILES += tests/recorder/test_kernels.py
