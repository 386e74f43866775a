/* views.h - the functions that give the page of a run its data. docs/design/page.md says how to
 * add one.
 *
 * Each sets keys of `data` for a script in web/run/, in a size that does not grow with the job. */
#pragma once

#include "analysis/report/html/page.h"
#include "analysis/report/json/objects.h"
#include "analysis/report/report.h"

typedef void pw_view(json_t *data, const struct pw_job *job, const struct pw_request *request);

#define PW_VIEWS                                                                                   \
    pw_phases_view, pw_power_view, pw_ranks_view, pw_machine_view, pw_functions_view,              \
        pw_kernels_view, pw_sites_view, pw_partners_view, pw_waits_view, pw_io_view, pw_loop_view, \
        pw_modules_view, pw_assembly_view, pw_roofline_view

pw_view PW_VIEWS;

/* For each of the job's phases, its place in data.phases, or -1. The caller frees the list. */
int *pw_places_of_phases(const struct pw_job *job);

/* {rows, total}, so that the page can say what it leaves out. Takes over the rows. */
static inline json_t *pw_listing(json_t *rows, guint total)
{
    return json_pack("{so si}", "rows", pw_page_shortened(rows), "total", total);
}
