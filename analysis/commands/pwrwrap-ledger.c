/* pwrwrap-ledger: keeps a site's runs in one SQLite file, and sums them up. */
#include "analysis/commands/command_line.h"
#include "analysis/commands/ledger_options.h"
#include "analysis/ledger/add/add.h"
#include "analysis/ledger/query/sum.h"
#include "analysis/ledger/query/top.h"

#include <stdlib.h>

static struct pw_ledger_report *make_report(const struct pw_ledger_options *options,
                                            struct pw_error *error)
{
    if (options->action == PW_LEDGER_ADD)
        return pw_ledger_add(options->ledger_path, options->dirs, error);
    g_autoptr(pw_ledger) ledger = pw_ledger_open_to_read(options->ledger_path, error);
    if (!ledger)
        return NULL;
    g_autoptr(pw_ledger_report) report =
        options->action == PW_LEDGER_SUM
            ? pw_ledger_sum(ledger, &options->query, options->keys,
                            options->write == pw_ledger_html)
            : pw_ledger_top(ledger, &options->query, options->lists, options->most_rows);
    return pw_ledger_check(ledger, error) < 0 ? NULL : g_steal_pointer(&report);
}

/* The output is opened last, so that a failure leaves an earlier report alone. */
static int run(const struct pw_ledger_options *options, struct pw_error *error)
{
    g_autoptr(pw_ledger_report) report = make_report(options, error);
    if (!report)
        return -1;
    for (size_t i = 0; i < json_array_size(report->warnings); i++)
        pw_say("warning: %s", json_string_value(json_array_get(report->warnings, i)));
    if (options->is_quiet && !options->output)
        return 0;
    if (options->title)
        json_object_set_new(report->facts, "title", json_string(options->title));
    FILE *out = pw_open_output(options->output, error);
    if (!out)
        return -1;
    options->write(report, out);
    return pw_close_output(out, options->output, error);
}

int main(int argc, char **argv)
{
    struct pw_error error;
    if (run(pw_parse_ledger_options(argc, argv), &error) == 0)
        return EXIT_SUCCESS;
    pw_say("%s", error.text);
    return EXIT_FAILURE;
}
