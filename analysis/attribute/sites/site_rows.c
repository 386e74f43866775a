/* A phase has one power, which its sites share by their time. Those that are tied to no phase share
 * what the others leave of the phases with their call. */
#include "analysis/attribute/sites/site_rows.h"

#include "analysis/attribute/sites/site_index.h"
#include "analysis/attribute/sites/site_names.h"

#include <math.h>

/* Within one kind of call, a site that spins and one that copies draw different power, which no fit
 * sees. This is assumed to be half of the 95% interval of that, as a share of the phase's power. */
static const double SITE_POWER_ERROR = 0.2;

/* What some sites share. */
struct pool {
    const char *call;
    double site_seconds, site_calls; /* as those sites have counted them */
    double seconds, joules;
    double rank_error_joules, node_error_joules; /* the errors of ranks partly cancel in a node */
};

struct division {
    struct pw_site_index *index;
    const struct pw_rank *rank;
    struct pw_rank_rows *rows;
    GArray *pools; /* one for each of the rank's phases, and then one for some calls */
};

static struct pool pool_of_phase(const struct division *division, int phase)
{
    const struct pw_job *job = division->index->job;
    const struct pw_job_phase *own =
        PW_ROW(struct pw_job_phase, job->rank_phases, division->rows->rank_phases[phase]);
    const struct pw_job_phase *all =
        PW_ROW(struct pw_job_phase, job->phases, division->rows->job_phases[phase]);
    return (struct pool){own->call, .seconds = own->seconds, .joules = own->joules,
                         .rank_error_joules = own->joules_error,
                         .node_error_joules =
                             all->joules > 0 ? all->joules_error * own->joules / all->joules : 0};
}

static struct pool *find_loose_pool(const struct division *division, const char *call)
{
    for (guint at = division->rank->phases->len; at < division->pools->len; at++)
        if (strcmp(PW_ROW(struct pool, division->pools, at)->call, call) == 0)
            return PW_ROW(struct pool, division->pools, at);
    return NULL;
}

static struct pool *pool_of(const struct division *division, const struct pw_rank_site *site)
{
    if (site->phase >= 0)
        return PW_ROW(struct pool, division->pools, site->phase);
    if (!find_loose_pool(division, site->call))
        PW_APPEND(division->pools, struct pool, site->call);
    return find_loose_pool(division, site->call);
}

static void move_share(struct pool *from, struct pool *to, double share)
{
    double *amounts[][2] = {{&from->seconds, &to->seconds},
                            {&from->joules, &to->joules},
                            {&from->rank_error_joules, &to->rank_error_joules},
                            {&from->node_error_joules, &to->node_error_joules}};
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++) {
        *amounts[i][1] += share * *amounts[i][0];
        *amounts[i][0] *= 1 - share;
    }
}

static void fill_pools(const struct division *division)
{
    const struct pw_rank *rank = division->rank;
    for (int phase = 0; phase < (int)rank->phases->len; phase++) {
        struct pool pool = pool_of_phase(division, phase);
        g_array_append_val(division->pools, pool);
    }
    PW_EACH (const struct pw_rank_site, site, rank->sites) {
        struct pool *pool = pool_of(division, site);
        pool->site_seconds += site->seconds;
        pool->site_calls += (double)site->calls;
    }
    for (int phase = 0; phase < (int)rank->phases->len; phase++) {
        struct pool *own = PW_ROW(struct pool, division->pools, phase);
        struct pool *loose = find_loose_pool(division, own->call);
        if (loose && !pw_phase_is_paused(rank, phase) &&
            own->site_calls < (double)PW_ROW(struct pw_phase, rank->phases, phase)->calls)
            move_share(own, loose,
                       own->seconds > 0 ? fmax(1 - own->site_seconds / own->seconds, 0) : 1);
    }
}

static int row_of(const struct division *division, const struct pw_rank_site *site,
                  struct pw_symbols *symbols)
{
    if (site->module < 0)
        return pw_site_row(division->index,
                           &(struct pw_job_site){site->call, PW_POOLED_SITES, "", ""});
    const struct pw_site_module *module =
        PW_ROW(struct pw_site_module, division->rank->site_modules, site->module);
    struct pw_job_site_place *place =
        pw_site_place_of(division->index, site->call, module, site->offset);
    if (place->site < 0) {
        struct pw_job_site name = pw_name_site(symbols, module, site->offset);
        name.call = site->call;
        place->site = pw_site_row(division->index, &name);
    }
    return place->site;
}

/* The rank's part of that site. part_rows has 1 + its row, which may be an earlier rank's. */
static struct pw_job_rank_site *part_of(const struct division *division, GArray *part_rows,
                                        guint first, int site)
{
    struct pw_job *job = division->index->job;
    guint *row = PW_ROW(guint, g_array_set_size(part_rows, job->sites->len), site);
    if (*row <= first) {
        *row = PW_APPEND(job->rank_sites, struct pw_job_rank_site, division->rank->rank, site)->len;
        PW_ROW(struct pw_job_site, job->sites, site)->rank_count++;
    }
    return PW_ROW(struct pw_job_rank_site, job->rank_sites, *row - 1);
}

static void add_figures(struct pw_job *job, struct pw_job_rank_site *part,
                        struct pw_job_rank_site figures, double node_error_joules)
{
    PW_ADD_SITE_FIGURES(part, &figures);
    figures.joules_error = node_error_joules;
    PW_ADD_SITE_FIGURES(PW_ROW(struct pw_job_site, job->sites, part->site), &figures);
}

static struct pw_site_share add_site(struct pw_job *job, struct pw_job_rank_site *part,
                                     const struct pw_rank_site *site, const struct pool *pool)
{
    double share = pool->site_seconds > 0 ? site->seconds / pool->site_seconds
                                          : (double)site->calls / fmax(pool->site_calls, 1);
    share = isfinite(share) ? share : 0;
    double joules = share * pool->joules, assumed_joules = SITE_POWER_ERROR * (1 - share) * joules;
    add_figures(job, part,
                (struct pw_job_rank_site){
                    .calls = site->calls,
                    .seconds = share * pool->seconds,
                    .joules = joules,
                    .joules_error = hypot(share * pool->rank_error_joules, assumed_joules)},
                hypot(share * pool->node_error_joules, assumed_joules));
    return (struct pw_site_share){part->site, share * pool->seconds, joules};
}

static void add_size(struct pw_site_index *index, struct pw_job_rank_site *part,
                     const struct pw_site_size *size)
{
    struct pw_traffic traffic = {size->messages,
                                 size->is_send ? size->sent_bytes : size->received_bytes,
                                 size->sent_bytes, size->received_bytes};
    add_figures(index->job, part, (struct pw_job_rank_site){.traffic = traffic}, 0);
    pw_add_site_size(index, &(struct pw_job_site_size){part->site, size->size_class,
                                                       traffic.messages, traffic.bytes});
}

static void add_rank(const struct division *division, GArray *part_rows, struct pw_symbols *symbols)
{
    struct pw_job *job = division->index->job;
    const struct pw_rank *rank = division->rank;
    guint first = job->rank_sites->len;
    struct pw_site_share *shares = g_new0(struct pw_site_share, rank->sites->len + 1);
    division->rows->sites = shares;
    fill_pools(division);
    for (guint i = 0; i < rank->sites->len; i++) {
        const struct pw_rank_site *site = PW_ROW(struct pw_rank_site, rank->sites, i);
        int row = row_of(division, site, symbols);
        shares[i] =
            add_site(job, part_of(division, part_rows, first, row), site, pool_of(division, site));
    }
    PW_EACH (const struct pw_site_size, size, rank->site_sizes)
        add_size(division->index, part_of(division, part_rows, first, shares[size->site].site),
                 size);
    PW_EACH (const struct pw_partner, partner, rank->partners)
        PW_APPEND(job->partners, struct pw_job_partner, rank->rank, *partner);
}

void pw_attribute_sites(struct pw_job *job, struct pw_rank_rows *rows,
                        const struct pw_record *record, struct pw_symbols *symbols)
{
    struct pw_site_index index;
    g_autoptr(GArray) pools = PW_ARRAY_OF(struct pool);
    g_autoptr(GArray) part_rows = PW_ARRAY_OF(guint);
    pw_site_index_init(&index, job);
    PW_EACH_RANK (rank, record)
        add_rank(
            &(struct division){&index, rank, &rows[rank->rank_index], g_array_set_size(pools, 0)},
            part_rows, symbols);
    pw_site_index_clear(&index);
}
