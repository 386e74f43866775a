SIDE_BY_SIDE_TEST_FILES += tests/wrapper/test_owner.py tests/wrapper/test_wrapper.py

SYSTEM_TEST_FILES += \
	tests/wrapper/test_containers.py \
	tests/wrapper/test_process_trees.py \
	tests/wrapper/test_unusual_jobs.py
