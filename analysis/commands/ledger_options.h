/* ledger_options.h - pwrwrap-ledger's command line. */
#pragma once

#include "analysis/ledger/query/query.h"

enum pw_ledger_action { PW_LEDGER_ADD, PW_LEDGER_SUM, PW_LEDGER_TOP };

/* It lasts as long as the program. */
struct pw_ledger_options {
    enum pw_ledger_action action;
    const char *ledger_path, *output, *title; /* the last two may be NULL */
    pw_ledger_writer *write;
    bool is_quiet;
    char **dirs;                        /* of add */
    struct pw_ledger_query query;       /* of sum and top */
    const char *keys[PW_MOST_KEYS + 1]; /* of sum; ends with NULL */
    unsigned lists;                     /* of top, as pw_ledger_top takes them */
    guint most_rows;
};

/* Reads the files of rates too. Exits on a mistake. */
const struct pw_ledger_options *pw_parse_ledger_options(int argc, char **argv);
