#include "analysis/figures/waits/io.h"

#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"

struct pw_job_site pw_io_place(const struct pw_job_io_site *site)
{
    return (struct pw_job_site){site->call,   site->function, site->file,
                                site->module, site->line,     site->offset};
}

const char *pw_io_label(const struct pw_job_io_site *site, int columns)
{
    struct pw_job_site place = pw_io_place(site);
    return *site->module ? pw_site_label(&place, columns)
                         : pw_clipped(*site->call ? site->call : "(other places)", columns);
}

GArray *pw_io_by_site(const struct pw_job *job)
{
    guint count = job->waits.io_sites->len, kept = 0;
    GArray *totals = g_array_set_size(PW_ARRAY_OF(struct pw_io_total), count);
    g_autofree struct pw_job_io *last = g_new0(struct pw_job_io, count + 1); /* rank of each */
    PW_EACH (const struct pw_job_io, io, job->waits.io) {
        struct pw_io_total *total = PW_ROW(struct pw_io_total, totals, io->site);
        struct pw_job_io *own = &last[io->site];
        if (total->rank_count == 0 || own->rank != io->rank) {
            *own = (struct pw_job_io){io->rank};
            total->rank_count++;
        }
        own->seconds += io->seconds;
        if (total->rank_count == 1 || own->seconds > total->longest_seconds) {
            total->longest_seconds = own->seconds;
            total->sum.rank = io->rank;
        }
        total->sum.site = io->site;
        pw_add_io(&total->sum, io);
    }
    PW_EACH (const struct pw_io_total, total, totals)
        if (total->rank_count > 0)
            *PW_ROW(struct pw_io_total, totals, kept++) = *total;
    pw_sort_falling(g_array_set_size(totals, kept), offsetof(struct pw_io_total, sum.seconds));
    pw_sort_falling(totals, offsetof(struct pw_io_total, sum.joules));
    return totals;
}
