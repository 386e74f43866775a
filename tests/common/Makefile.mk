UNIT_TEST_LIST += \
	tests/common/csv_reader_test \
	tests/common/escape_test \
	tests/common/parsers_test
