/* The text report's tables of waiting, and of file I/O and sleep. */
#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/waits/causes.h"
#include "analysis/figures/waits/io.h"
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

enum { WAIT_COLUMNS = 46, IO_COLUMNS = 35, MOST_CAUSES = 3, MOST_LATE_RANKS = 4 };

static const char *cause_text(const struct pw_job *job, const struct pw_job_wait *wait)
{
    const char *phase = pw_cause_phase_name(job, wait), *function = pw_cause_function(job, wait);
    if (!*phase && wait->cause_rank < 0)
        return "other causes";
    const char *start = pw_intern_printf(
        "%s: %s", pw_wait_kind_text(wait->kind),
        wait->cause_rank < 0 ? "other ranks" : pw_intern_printf("rank %d", wait->cause_rank));
    if (function && wait->cause_io_site < 0)
        phase = function;
    return *phase ? pw_intern_printf("%s in %s", start,
                                     pw_clipped(phase, WAIT_COLUMNS - 6 - (int)strlen(start)))
                  : start;
}

static void add_site(const struct pw_job *job, const struct pw_job_site *site, GArray *causes,
                     GString *out)
{
    PRINT("%s %8s %8s %8s %5.0f%%\n", pw_fitted(pw_site_label(site, WAIT_COLUMNS), WAIT_COLUMNS),
          pw_duration(site->wait_seconds), pw_duration(site->wait_seconds_error),
          pw_si(site->wait_joules, "J"), pw_percent(site->wait_seconds, site->seconds));
    pw_pool_waits(causes, MOST_CAUSES);
    PW_EACH (const struct pw_job_wait, wait, causes)
        if (wait->seconds >= site->wait_seconds / 100)
            PRINT("  %s %8s %8s %8s\n", pw_fitted(cause_text(job, wait), WAIT_COLUMNS - 2),
                  pw_duration(wait->seconds), "", pw_si(wait->joules, "J"));
}

static void add_late_ranks(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) ranks =
        pw_top_rows(job->waits.ranks, offsetof(struct pw_job_rank_wait, caused_joules), top);
    PRINT("\n%-19s %17s %8s %24s %8s\n", "Rank", "Makes others wait", "Energy", "Waits itself",
          "Energy");
    PW_EACH (const struct pw_job_rank_wait, rank, ranks)
        PRINT("%-19d %17s %8s %24s %8s\n", rank->rank, pw_duration(rank->caused_seconds),
              pw_si(rank->caused_joules, "J"), pw_duration(rank->seconds),
              pw_si(rank->joules, "J"));
    pw_text_rest(job->waits.ranks->len, ranks->len, out);
}

void pw_text_waits(const struct pw_job *job, guint top, GString *out)
{
    if (job->waits.snapshots == 0)
        return;
    g_autoptr(GPtrArray) causes = pw_causes_by_site(job);
    g_autoptr(GArray) order = pw_indices_by(job->sites, offsetof(struct pw_job_site, wait_joules));
    guint count = 0;
    PRINT("\n%-*s %8s %8s %8s %6s\n", WAIT_COLUMNS, "Waiting for a partner, and its causes", "Time",
          PW_BAR_HEADING, "Energy", "Of all");
    PW_EACH (const int, row, order)
        if (causes->pdata[*row] && count++ < top)
            add_site(job, PW_ROW(struct pw_job_site, job->sites, *row), causes->pdata[*row], out);
    pw_text_rest(count, MIN(count, top), out);
    if (count == 0)
        PRINT("(none)\n");
    else
        add_late_ranks(job, MIN(top, MAX(top / 2, MOST_LATE_RANKS)), out);
    pw_add_labelled(out, "Sampled", PW_ANY_LINES, "%s", pw_snapshots_line(job));
}

static const char *bytes_text(int64_t bytes)
{
    return bytes > 0 ? pw_bytes_text((double)bytes) : "";
}

void pw_text_io(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) totals = pw_io_by_site(job);
    if (totals->len == 0)
        return;
    PRINT("\n%-*s %8s %8s %8s %8s %8s\n", IO_COLUMNS, "File I/O or sleep, outside MPI", "By",
          "Read", "Written", "Time", "Energy");
    for (guint i = 0; i < MIN(totals->len, top); i++) {
        const struct pw_io_total *total = PW_ROW(struct pw_io_total, totals, i);
        const struct pw_job_io *sum = &total->sum;
        const char *by = total->rank_count == 1 ? pw_intern_printf("rank %d", sum->rank)
                                                : pw_intern_printf("%d ranks", total->rank_count);
        int columns = IO_COLUMNS - MAX((int)strlen(by) - 8, 0);
        PRINT("%s %8s %8s %8s %8s %8s\n",
              pw_fitted(pw_io_label(pw_io_site_of(job, sum->site), columns), columns), by,
              bytes_text(sum->bytes_read), bytes_text(sum->bytes_written),
              pw_duration(sum->seconds), pw_si(sum->joules, "J"));
    }
    pw_text_rest(totals->len, MIN(totals->len, top), out);
}
