#include "analysis/figures/selection/selection.h"

#include "analysis/aggregate/join.h"

#include <math.h>

static void append_all(GArray *to, const GArray *from)
{
    g_array_append_vals(to, from->data, from->len);
}

static bool is_by_rank(const struct pw_field *table)
{
    static const char *const sums[] = {"phases", "rank_phases", "phase_functions", "region_kernels",
                                       NULL};
    return strcmp(table->rows->fields[0].name, "rank") == 0 && !g_strv_contains(sums, table->name);
}

/* A table that is neither named here nor by rank starts empty, and so cannot pass for the ranks'.
 */
static void take_table(struct pw_job *job, const struct pw_field *table, const GArray *spans)
{
    static const char *const kept[] = {"tags",    "warnings", "nodes",   "sources",   "domains",
                                       "events",  "regions",  "counts",  "stretches", "power",
                                       "gauges",  "levels",   "modules", "places",    "functions",
                                       "kernels", "io_sites", NULL};
    const GArray *all = pw_field_table(job->whole, table);
    GArray *own = g_array_new(FALSE, TRUE, (guint)table->rows->size);
    *(GArray **)pw_field_at(job, table) = own;
    if (g_strv_contains(kept, table->name))
        append_all(own, all);
    for (guint i = 0; is_by_rank(table) && i < all->len; i++) {
        const char *row = all->data + i * table->rows->size;
        int32_t rank = *(const int32_t *)pw_field_at(row, &table->rows->fields[0]);
        if (pw_rank_list_meets(spans, rank, rank))
            g_array_append_vals(own, row, 1);
    }
}

static void add_to_regions(struct pw_job *job, const struct pw_job_phase *phase)
{
    for (int at = phase->region; at >= 0;) {
        struct pw_job_region *region = PW_ROW(struct pw_job_region, job->regions, at);
        pw_add_count(&region->calls, at == phase->region && !*phase->call ? phase->calls : 0);
        region->seconds += phase->seconds;
        region->joules += phase->joules;
        region->joules_error += phase->joules_error;
        at = region->parent;
    }
}

static void add_up_phases(struct pw_job_index *index)
{
    struct pw_job *job = index->job;
    PW_EACH (struct pw_job_region, region, job->regions)
        *region = (struct pw_job_region){region->name, region->parent};
    job->rank_joules = job->rank_joules_error = 0;
    PW_EACH (struct pw_job_rank, rank, job->ranks) {
        int first = rank->first_phase;
        rank->first_phase = (int32_t)job->rank_phases->len;
        for (int i = first; i < first + rank->phase_count; i++)
            g_array_append_vals(job->rank_phases,
                                PW_ROW(struct pw_job_phase, job->whole->rank_phases, i), 1);
        job->rank_joules += rank->joules;
        job->rank_joules_error += rank->joules_error;
    }
    PW_EACH (const struct pw_job_phase, phase, job->rank_phases) {
        int row = pw_phase_row(index, phase->region, phase->call);
        pw_add_phase_figures(PW_ROW(struct pw_job_phase, job->phases, row), phase);
        add_to_regions(job, phase);
    }
    pw_total_phases(index);
}

static double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* Stacks are stored for all ranks together, so a function has only the energy of its own code. */
static void add_up_functions(struct pw_job_index *index)
{
    struct pw_job *job = index->job;
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    PW_EACH (struct pw_job_function, function, job->functions)
        function->seconds = function->joules = 0;
    PW_EACH (struct pw_job_share, share, job->rank_functions) {
        const struct pw_job_phase *phase =
            PW_ROW(struct pw_job_phase, job->whole->phases, share->phase);
        struct pw_job_function *function =
            PW_ROW(struct pw_job_function, job->functions, share->function);
        share->phase = pw_phase_row(index, phase->region, phase->call);
        guint row = (guint)pw_number_of(numbering, share->phase, (const char *)function);
        if (row == job->phase_functions->len)
            PW_APPEND(job->phase_functions, struct pw_job_share, -1, share->phase, share->function);
        PW_ROW(struct pw_job_share, job->phase_functions, row)->seconds += share->seconds;
        PW_ROW(struct pw_job_share, job->phase_functions, row)->joules += share->joules;
        function->seconds += share->seconds;
        function->joules += share->joules;
    }
    for (guint i = 0; i < job->functions->len; i++) {
        const struct pw_job_function *all =
            PW_ROW(struct pw_job_function, job->whole->functions, i);
        struct pw_job_function *own = PW_ROW(struct pw_job_function, job->functions, i);
        own->samples =
            (int64_t)((double)all->samples * MIN(share_of(own->seconds, all->seconds), 1));
        own->joules_error = all->joules_error * sqrt(share_of(own->joules, all->joules));
        own->total_joules = NAN;
    }
}

static void add_up_kernels(struct pw_job *job)
{
    PW_EACH (struct pw_job_kernel, kernel, job->kernels)
        *kernel = (struct pw_job_kernel){kernel->name, kernel->kind};
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    PW_EACH (const struct pw_job_kernel_share, share, job->rank_kernels) {
        const struct pw_job_kernel *all =
            PW_ROW(struct pw_job_kernel, job->whole->kernels, share->kernel);
        struct pw_job_kernel *own = PW_ROW(struct pw_job_kernel, job->kernels, share->kernel);
        guint row = (guint)pw_number_of(numbering, share->region, (const char *)own);
        if (row == job->region_kernels->len)
            PW_APPEND(job->region_kernels, struct pw_job_kernel_share, -1, share->region,
                      share->kernel);
        struct pw_job_kernel_share *sum =
            PW_ROW(struct pw_job_kernel_share, job->region_kernels, row);
        pw_add_count(&sum->launches, share->launches);
        sum->seconds += share->seconds;
        sum->joules += share->joules;
        sum->joules_error += share->joules_error;
        pw_add_count(&own->launches, share->launches);
        own->seconds += share->seconds;
        own->joules += share->joules;
        own->joules_error += share->joules_error;
        own->unseparated_joules += all->unseparated_joules * share_of(share->joules, all->joules);
    }
}

/* rows has, by 1 + the whole job's site, 1 + the selection's. -1 is the pool of a rank's smaller
 * sites. */
static int site_row(struct pw_job *job, int *rows, int site)
{
    if (!rows[site + 1]) {
        const struct pw_job_site *all = site < 0
                                            ? &(struct pw_job_site){"MPI", PW_POOLED_SITES, "", ""}
                                            : PW_ROW(struct pw_job_site, job->whole->sites, site);
        PW_APPEND(job->sites, struct pw_job_site, all->call, all->function, all->file, all->module,
                  all->line, all->offset, .has_wait = all->has_wait);
        rows[site + 1] = (int)job->sites->len;
    }
    return rows[site + 1] - 1;
}

static void add_up_sites(struct pw_job *job)
{
    g_autofree int *rows = g_new0(int, job->whole->sites->len + 1);
    PW_EACH (struct pw_job_rank_site, part, job->rank_sites) {
        part->site = site_row(job, rows, part->site);
        struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, part->site);
        PW_ADD_SITE_FIGURES(site, part);
        site->rank_count++;
    }
    PW_EACH (struct pw_job_wait, wait, job->waits.rows) {
        wait->site = site_row(job, rows, wait->site);
        PW_ROW(struct pw_job_site, job->sites, wait->site)->wait_seconds += wait->seconds;
        PW_ROW(struct pw_job_site, job->sites, wait->site)->wait_joules += wait->joules;
    }
    for (guint i = 0; i < job->whole->sites->len; i++) {
        const struct pw_job_site *all = PW_ROW(struct pw_job_site, job->whole->sites, i);
        struct pw_job_site *own =
            rows[i + 1] ? PW_ROW(struct pw_job_site, job->sites, rows[i + 1] - 1) : NULL;
        if (own)
            own->wait_seconds_error =
                all->wait_seconds_error * share_of(own->seconds, all->seconds);
    }
}

static void take_flows(struct pw_job *job, const GArray *spans)
{
    PW_EACH (const struct pw_job_flow, flow, job->whole->rank_matrix)
        if ((flow->from >= 0 &&
             pw_rank_list_meets(spans, flow->from, flow->from + flow->width - 1)) ||
            (flow->to >= 0 && pw_rank_list_meets(spans, flow->to, flow->to + flow->width - 1)))
            g_array_append_vals(job->rank_matrix, flow, 1);
}

struct pw_job *pw_select_ranks(const struct pw_job *whole, const GArray *spans,
                               struct pw_error *error)
{
    if (pw_rank_list_meets(spans, whole->rank_count, PW_MAX_RANKS)) {
        pw_fail(error, 0, "--rank goes beyond this run's last rank, which is %d",
                whole->rank_count - 1);
        return NULL;
    }
    g_autoptr(pw_job) job = g_new(struct pw_job, 1);
    *job = *whole;
    job->whole = whole;
    job->selection = pw_rank_list_text(spans);
    PW_EACH_FIELD (field, &pw_job_schema)
        if (field->type == PW_TABLE)
            take_table(job, field, spans);
    if (job->ranks->len == 0) {
        pw_fail(error, 0, "this run has no data for --rank %s", job->selection);
        return NULL;
    }
    struct pw_job_index index;
    pw_job_index_init(&index, job);
    add_up_phases(&index);
    add_up_functions(&index);
    pw_job_index_clear(&index);
    add_up_kernels(job);
    add_up_sites(job);
    take_flows(job, spans);
    return g_steal_pointer(&job);
}
