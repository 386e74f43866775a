if HAVE_SQLITE
noinst_LTLIBRARIES += libledger.la
libledger_la_SOURCES = \
	analysis/ledger/add/add.c \
	analysis/ledger/add/add.h \
	analysis/ledger/add/charge.c \
	analysis/ledger/add/charge.h \
	analysis/ledger/add/entry.c \
	analysis/ledger/add/entry.h \
	analysis/ledger/add/folder.c \
	analysis/ledger/add/folder.h \
	analysis/ledger/add/readers.c \
	analysis/ledger/add/readers.h \
	analysis/ledger/add/store.c \
	analysis/ledger/add/store.h \
	analysis/ledger/database.c \
	analysis/ledger/database.h \
	analysis/ledger/query/outliers.c \
	analysis/ledger/query/outliers.h \
	analysis/ledger/query/query.c \
	analysis/ledger/query/query.h \
	analysis/ledger/query/rates.c \
	analysis/ledger/query/rates.h \
	analysis/ledger/query/scan.c \
	analysis/ledger/query/scan.h \
	analysis/ledger/query/sum.c \
	analysis/ledger/query/sum.h \
	analysis/ledger/query/top.c \
	analysis/ledger/query/top.h \
	analysis/ledger/schema.c \
	analysis/ledger/schema.h \
	analysis/ledger/shape.c \
	analysis/ledger/shape.h \
	analysis/ledger/table.c \
	analysis/ledger/table.h
endif

WEB_ASSETS += analysis/ledger/web/ledger.js
