#include "format/job/job_waits.h"

#include "format/record/record.h"

#define PW_STRUCT struct pw_job_io_site
const struct pw_schema pw_job_io_site_schema = PW_SCHEMA(
    PW_FIELD("kind", kind, ""), PW_FIELD("call", call, ""), PW_FIELD("function", function, ""),
    PW_FIELD("file", file, ""), PW_FIELD("module", module, ""), PW_FIELD("line", line, ""),
    PW_FIELD("offset", offset, "B"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_io
const struct pw_schema pw_job_io_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("region", region, ""), PW_FIELD("site", site, ""),
    PW_FIELD("calls", calls, ""), PW_FIELD("bytes_read", bytes_read, "B"),
    PW_FIELD("bytes_written", bytes_written, "B"), PW_FIELD("seconds", seconds, "s"),
    PW_FIELD("joules", joules, "J"), PW_FIELD("joules_error", joules_error, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_wait
const struct pw_schema pw_job_wait_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("site", site, ""), PW_FIELD("kind", kind, ""),
    PW_FIELD("cause_rank", cause_rank, ""), PW_FIELD("cause_phase", cause_phase, ""),
    PW_FIELD("cause_io_site", cause_io_site, ""), PW_FIELD("cause_next_site", cause_next_site, ""),
    PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_rank_wait
const struct pw_schema pw_job_rank_wait_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"),
    PW_FIELD("caused_seconds", caused_seconds, "s"), PW_FIELD("caused_joules", caused_joules, "J"));
#undef PW_STRUCT

static int by_cause(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const struct pw_job_wait *a = left, *b = right;
    const int32_t pairs[][2] = {{a->rank, b->rank},
                                {a->site, b->site},
                                {a->cause_rank, b->cause_rank},
                                {a->cause_phase, b->cause_phase},
                                {a->cause_io_site, b->cause_io_site},
                                {a->cause_next_site, b->cause_next_site}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return strcmp(a->kind, b->kind);
}

static int longest_first(const void *left, const void *right)
{
    double a = ((const struct pw_job_wait *)left)->seconds;
    double b = ((const struct pw_job_wait *)right)->seconds;
    return (a < b) - (a > b);
}

void pw_join_waits(GArray *waits, GCompareDataFunc order, void *context)
{
    struct pw_job_wait *rows = (void *)waits->data;
    guint kept = 0;
    g_array_sort_with_data(waits, order, context);
    for (guint i = 0; i < waits->len; i++) {
        if (kept == 0 || order(&rows[kept - 1], &rows[i], context) != 0) {
            rows[kept++] = rows[i];
            continue;
        }
        rows[kept - 1].seconds += rows[i].seconds;
        rows[kept - 1].joules += rows[i].joules;
    }
    g_array_sort(g_array_set_size(waits, kept), longest_first);
}

void pw_join_equal_waits(GArray *waits)
{
    pw_join_waits(waits, by_cause, NULL);
}

bool pw_job_waits_are_valid(const struct pw_job_waits *waits, const GArray *regions,
                            const GArray *phases, const GArray *sites)
{
    PW_EACH (const struct pw_job_io, io, waits->io)
        if (!pw_is_row_or_none(regions, io->region) || !pw_is_row(waits->io_sites, io->site))
            return false;
    PW_EACH (const struct pw_job_wait, wait, waits->rows)
        if (!pw_is_row(sites, wait->site) || !pw_is_row_or_none(phases, wait->cause_phase) ||
            !pw_is_row_or_none(waits->io_sites, wait->cause_io_site) ||
            !pw_is_row_or_none(sites, wait->cause_next_site))
            return false;
    return true;
}
