SIDE_BY_SIDE_TEST_FILES += \
	tests/ledger/test_add.py \
	tests/ledger/test_ledger_page.py \
	tests/ledger/test_rates.py \
	tests/ledger/test_sum.py \
	tests/ledger/test_top.py
