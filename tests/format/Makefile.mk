UNIT_TEST_LIST += tests/format/storage_test

SIDE_BY_SIDE_TEST_FILES += tests/format/test_files.py

SIDE_BY_SIDE_TEST_FILES += tests/format/test_job_end.py tests/format/test_node_files.py

SIDE_BY_SIDE_TEST_FILES += tests/format/test_saved_data.py
