#include "analysis/figures/breakdown.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/wording.h"
#include "analysis/model/model.h"

#include <math.h>

#define LEAST_PART_SHOWN 0.01 /* of its phase's time */
#define LEAST_PART_SECONDS 0.001

static void add_figures(struct pw_breakdown_row *sum, const struct pw_breakdown_row *row)
{
    sum->calls = (int64_t)((uint64_t)sum->calls + (uint64_t)row->calls);
    sum->seconds += row->seconds;
    sum->joules += row->joules;
    sum->joules_error += row->joules_error;
}

static struct pw_breakdown_row row_of_phase(const struct pw_job *job, int index, const char *name)
{
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, index);
    bool is_measured = strcmp(job->model, PW_ESTIMATE_MODEL) != 0;
    return (struct pw_breakdown_row){name,
                                     index,
                                     .calls = phase->calls,
                                     .seconds = phase->seconds,
                                     .joules = phase->joules,
                                     .joules_error = phase->joules_error,
                                     .is_assumed = is_measured && !pw_is_separated(phase)};
}

GArray *pw_breakdown_by_phase(const struct pw_job *job)
{
    GArray *breakdown = PW_ARRAY_OF(struct pw_breakdown_row);
    g_autoptr(GArray) order = pw_indices_by(job->phases, PW_JOULES_OF(pw_job_phase));
    PW_EACH (const int, index, order) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, *index);
        struct pw_breakdown_row row = row_of_phase(job, *index, pw_phase_name(job->regions, phase));
        g_array_append_val(breakdown, row);
    }
    return breakdown;
}

static void split_off(const struct pw_job *job, const struct pw_job_io *part, guint place,
                      GArray *breakdown)
{
    struct pw_breakdown_row *rest = PW_ROW(struct pw_breakdown_row, breakdown, place);
    if (part->seconds < LEAST_PART_SHOWN * rest->seconds || part->seconds < LEAST_PART_SECONDS)
        return;
    double joules = fmax(rest->joules - part->joules, 0);
    if (rest->joules > 0) /* what the part is unsure of beyond its share, the rest is too */
        rest->joules_error =
            fmax(rest->joules_error * joules / rest->joules,
                 part->joules_error - rest->joules_error * part->joules / rest->joules);
    rest->seconds = fmax(rest->seconds - part->seconds, 0);
    rest->joules = joules;
    PW_APPEND(breakdown, struct pw_breakdown_row, pw_io_part_name(job, part), rest->index, 0,
              part->calls, part->seconds, part->joules, part->joules_error, rest->is_assumed);
}

GArray *pw_breakdown_by_part(const struct pw_job *job)
{
    GArray *breakdown = pw_breakdown_by_phase(job);
    g_autoptr(GArray) parts = pw_io_parts(job, false);
    g_autofree guint *places = g_new0(guint, job->regions->len + 1); /* by 1 + region; plus 1 */
    for (guint i = 0; i < breakdown->len; i++) {
        const struct pw_job_phase *phase = PW_ROW(
            struct pw_job_phase, job->phases, PW_ROW(struct pw_breakdown_row, breakdown, i)->index);
        if (!*phase->call)
            places[1 + phase->region] = 1 + i;
    }
    PW_EACH (const struct pw_job_io, part, parts)
        if (places[1 + part->region])
            split_off(job, part, places[1 + part->region] - 1, breakdown);
    pw_sort_falling(breakdown, PW_JOULES_OF(pw_breakdown_row));
    return breakdown;
}

GArray *pw_breakdown_by_call(const struct pw_job *job)
{
    GArray *breakdown = PW_ARRAY_OF(struct pw_breakdown_row);
    g_autoptr(GArray) order = pw_indices_by(job->phases, PW_JOULES_OF(pw_job_phase));
    const char *rest = pw_has_gpu_waits(job) ? "(outside these calls)" : "(outside MPI)";
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const int, index, order) {
        const char *call = PW_ROW(struct pw_job_phase, job->phases, *index)->call;
        struct pw_breakdown_row row = row_of_phase(job, *index, *call ? call : rest);
        row.calls = *call ? row.calls : 0; /* those are entries into regions */
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, call));
        if (position) {
            add_figures(PW_ROW(struct pw_breakdown_row, breakdown, position - 1), &row);
        } else {
            g_array_append_val(breakdown, row);
            g_hash_table_insert(positions, (void *)call, GUINT_TO_POINTER(breakdown->len));
        }
    }
    pw_sort_falling(breakdown, PW_JOULES_OF(pw_breakdown_row));
    return breakdown;
}

/* Regions linked by falling energy. Each link is an index, or -1. */
struct region_links {
    int first_child, next_sibling;
};

/* NOLINTNEXTLINE(misc-no-recursion): as deep as regions nest */
static void add_subtrees(const GArray *regions, const struct region_links *links, int first,
                         int depth, GArray *breakdown)
{
    for (int index = first; index >= 0; index = links[index].next_sibling) {
        const struct pw_job_region *region = PW_ROW(struct pw_job_region, regions, index);
        PW_APPEND(breakdown, struct pw_breakdown_row, region->name, index, depth, region->calls,
                  region->seconds, region->joules, region->joules_error);
        add_subtrees(regions, links, links[index].first_child, depth + 1, breakdown);
    }
}

/* A region has at least the energy of those inside it, so the largest include their parents. */
GArray *pw_breakdown_by_region(const GArray *regions, size_t most)
{
    g_autoptr(GArray) order = pw_indices_by(regions, PW_JOULES_OF(pw_job_region));
    g_autofree struct region_links *root = g_new0(struct region_links, regions->len + 1);
    struct region_links *links = root + 1; /* so that parent -1 is the root */
    for (int index = -1; index < (int)regions->len; index++)
        links[index] = (struct region_links){-1, -1};
    for (size_t i = MIN(order->len, most); i-- > 0;) {
        int index = *PW_ROW(int, order, i);
        struct region_links *parent = &links[PW_ROW(struct pw_job_region, regions, index)->parent];
        links[index].next_sibling = parent->first_child;
        parent->first_child = index;
    }
    GArray *breakdown = PW_ARRAY_OF(struct pw_breakdown_row);
    add_subtrees(regions, links, root->first_child, 0, breakdown);
    return breakdown;
}

void pw_breakdown_pool(GArray *breakdown, size_t most)
{
    if (breakdown->len <= most + 1)
        return;
    struct pw_breakdown_row rest = {pw_intern_printf("(%zu more)", breakdown->len - most),
                                    .index = -1};
    for (size_t i = most; i < breakdown->len; i++)
        add_figures(&rest, PW_ROW(struct pw_breakdown_row, breakdown, i));
    rest.joules_error = NAN;
    g_array_append_val(g_array_set_size(breakdown, (guint)most), rest);
}
