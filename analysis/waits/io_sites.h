/* io_sites.h - gives each place that does file I/O or sleeps its row in a job, once. */
#pragma once

#include "format/job/job_waits.h"
#include "format/schema/numbering.h"

static inline int pw_io_site_row(GArray *sites, GHashTable *numbering,
                                 const struct pw_job_io_site *site)
{
    const char *key = pw_intern_printf("%s\n%s\n%s\n%s\n%s\n%" G_GINT64_FORMAT, site->kind,
                                       site->call, site->function, site->file, site->module,
                                       site->line > 0 ? 0 : site->offset);
    int row = pw_number_of(numbering, site->line, key);
    if (row == (int)sites->len)
        g_array_append_vals(sites, site, 1);
    return row;
}
