#include "analysis/attribute/rows/energy_rows.h"

#include "analysis/model/constants.h"
#include "analysis/model/error_bar.h"
#include "common/clock.h"

#include <math.h>

static int add_rank_phase(struct pw_job *job, const struct pw_node *node, int rank, int job_phase)
{
    struct pw_job_phase phase = *PW_ROW(struct pw_job_phase, job->phases, job_phase);
    phase = (struct pw_job_phase){.rank = rank,
                                  .region = phase.region,
                                  .call = phase.call,
                                  .first_count = (int32_t)job->counts->len};
    PW_EACH (const struct pw_event, event, node->events)
        if (event->counted)
            PW_APPEND(job->counts, struct pw_job_count, .event = pw_event_row(job, event));
    phase.count_count = (int32_t)job->counts->len - phase.first_count;
    g_array_append_val(job->rank_phases, phase);
    return (int)job->rank_phases->len - 1;
}

static void add_time(struct pw_job *job, int rank_phase, int job_phase,
                     const struct pw_phase *phase)
{
    struct pw_job_phase *rows[] = {PW_ROW(struct pw_job_phase, job->rank_phases, rank_phase),
                                   PW_ROW(struct pw_job_phase, job->phases, job_phase)};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        rows[i]->calls += phase->calls;
        rows[i]->seconds += phase->seconds;
    }
    for (int at = rows[0]->region; at >= 0;
         at = PW_ROW(struct pw_job_region, job->regions, at)->parent) {
        struct pw_job_region *region = PW_ROW(struct pw_job_region, job->regions, at);
        region->seconds += phase->seconds;
        region->calls += at == rows[0]->region && !*phase->call ? phase->calls : 0;
    }
}

/* The job's row for each of the rank's regions. Those only entered during a pause get none. */
static int *add_regions(struct pw_job_index *index, const struct pw_rank *rank)
{
    const struct pw_region *regions = (const void *)rank->regions->data;
    int *rows = g_new0(int, rank->regions->len + 1);
    g_autofree bool *used = g_new0(bool, rank->regions->len + 1);
    PW_EACH (const struct pw_phase, phase, rank->phases)
        for (int at = phase->region; at >= 0 && !used[at]; at = regions[at].parent)
            used[at] = true;
    for (guint i = 0; i < rank->regions->len; i++)
        if (used[i])
            rows[i] = pw_region_row(index, regions[i].parent < 0 ? -1 : rows[regions[i].parent],
                                    regions[i].name);
    return rows;
}

/* Unmarked time before, in and after MPI is one phase to the user. */
static void add_phases(struct pw_job_index *index, const struct pw_node *node,
                       const struct pw_rank *rank, struct pw_rank_rows *rows)
{
    g_autofree int *regions = add_regions(index, rank);
    int unmarked = -1;
    for (guint i = 0; i < rank->phases->len; i++) {
        const struct pw_phase *phase = PW_ROW(struct pw_phase, rank->phases, i);
        bool is_unmarked = phase->region < 0 && !*phase->call;
        rows->job_phases[i] =
            pw_phase_row(index, phase->region < 0 ? -1 : regions[phase->region], phase->call);
        rows->rank_phases[i] =
            is_unmarked && unmarked >= 0
                ? unmarked
                : add_rank_phase(index->job, node, rank->rank, rows->job_phases[i]);
        unmarked = is_unmarked ? rows->rank_phases[i] : unmarked;
        add_time(index->job, rows->rank_phases[i], rows->job_phases[i], phase);
    }
    PW_EACH (const struct pw_rank_work, work, rank->work) {
        int region =
            work->phase < 0 ? -1 : PW_ROW(struct pw_phase, rank->phases, work->phase)->region;
        pw_add_job_work(index, region < 0 ? -1 : regions[region], work->unit, work->amount);
    }
}

void pw_add_rank_rows(struct pw_job_index *index, const struct pw_node *node,
                      const struct pw_rank *rank, struct pw_rank_rows *rows)
{
    struct pw_job *job = index->job;
    int first_phase = (int)job->rank_phases->len;
    *rows = (struct pw_rank_rows){(int)job->ranks->len, g_new(int, rank->phases->len + 1),
                                  g_new(int, rank->phases->len + 1), PW_ARRAY_OF(struct pw_piece)};
    add_phases(index, node, rank, rows);
    PW_APPEND(job->ranks, struct pw_job_rank, .rank = rank->rank, .node = node->name,
              .binding = rank->binding, .interposer_seconds = rank->interposer_seconds,
              .complete = rank->complete,
              .seconds = pw_seconds(MAX(rank->end_ns - rank->start_ns, 0)),
              .first_phase = first_phase, .phase_count = (int)job->rank_phases->len - first_phase);
}

void pw_rank_rows_clear(struct pw_rank_rows *rows)
{
    g_free(rows->rank_phases);
    g_free(rows->job_phases);
    g_free(rows->sites);
    g_clear_pointer(&rows->pieces, g_array_unref);
}

/* A user belongs to several sums. The error bar of each is worked out for its users together. */
struct sum_member {
    double *joules, *error_joules;
    struct pw_job_phase *phase; /* if the sum is one */
    int user;
};

static void list_phase(GArray *members, struct pw_job_phase *phase, int user)
{
    PW_APPEND(members, struct sum_member, &phase->joules, &phase->joules_error, phase, user);
}

static void list_sums(struct pw_job *job, const struct pw_rank_rows *rows, int own_phase, int user,
                      GArray *members)
{
    struct pw_job_rank *rank = PW_ROW(struct pw_job_rank, job->ranks, rows->rank);
    struct pw_job_phase *phase =
        PW_ROW(struct pw_job_phase, job->phases, rows->job_phases[own_phase]);
    list_phase(members, phase, user);
    list_phase(members, PW_ROW(struct pw_job_phase, job->rank_phases, rows->rank_phases[own_phase]),
               user);
    PW_APPEND(members, struct sum_member, &rank->joules, &rank->joules_error, NULL, user);
    PW_APPEND(members, struct sum_member, &job->rank_joules, &job->rank_joules_error, NULL, user);
    if (*phase->call)
        PW_APPEND(members, struct sum_member, &job->mpi_joules, &job->mpi_joules_error, NULL, user);
    for (int at = phase->region; at >= 0;
         at = PW_ROW(struct pw_job_region, job->regions, at)->parent) {
        struct pw_job_region *region = PW_ROW(struct pw_job_region, job->regions, at);
        PW_APPEND(members, struct sum_member, &region->joules, &region->joules_error, NULL, user);
    }
}

static int by_sum(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct sum_member *)left)->joules;
    uintptr_t b = (uintptr_t)((const struct sum_member *)right)->joules;
    return (a > b) - (a < b);
}

/* The same code runs on every socket, so what one fit gets wrong the others get wrong alike. Bars
 * from different sockets and domains therefore add up in full. */
static void add_share(const struct sum_member *member, struct pw_share share, const char *kind)
{
    *member->joules += share.joules;
    *member->error_joules += share.error_joules;
    if (!member->phase)
        return;
    member->phase->unseparated_joules += share.separated ? 0 : share.joules;
    if (strcmp(kind, "dram") == 0)
        member->phase->dram_joules += share.joules;
    else if (strcmp(kind, "gpu") == 0)
        member->phase->gpu_joules += share.joules;
    else if (strcmp(kind, "package") == 0)
        member->phase->package_joules += share.joules;
    else
        member->phase->rest_joules += share.joules;
}

static void add_shares(GArray *members, const struct pw_split *split, const char *kind)
{
    struct pw_error_bars *bars = pw_error_bars_create(split);
    g_autofree int *users = g_new(int, split->usage->users->len);
    g_array_sort(members, by_sum);
    const struct sum_member *list = (const void *)members->data;
    for (guint first = 0, count; first < members->len; first += count) {
        for (count = 0;
             first + count < members->len && list[first + count].joules == list[first].joules;
             count++)
            users[count] = list[first + count].user;
        add_share(&list[first], pw_share_of(bars, users, count), kind);
    }
    pw_error_bars_destroy(bars);
}

void pw_add_energy(struct pw_job *job, const struct pw_rank_rows *rows,
                   const struct pw_split *split, const char *kind)
{
    g_autoptr(GArray) members = PW_ARRAY_OF(struct sum_member);
    PW_APPEND(members, struct sum_member, &job->idle_joules, &job->idle_joules_error, NULL,
              PW_IDLE_USER);
    PW_APPEND(members, struct sum_member, &job->other_joules, &job->other_joules_error, NULL,
              PW_OTHER_USER);
    for (guint index = 0; index < split->usage->users->len; index++) {
        const struct pw_user *user = pw_user_at(split->usage, index);
        if (user->phase >= 0)
            list_sums(job, &rows[user->rank_index], user->phase, (int)index, members);
    }
    add_shares(members, split, kind);
    PW_EACH (const struct pw_piece, piece, split->pieces)
        g_array_append_vals(rows[piece->rank_index].pieces, piece, 1);
}

void pw_add_gpu_energy(struct pw_job *job, const struct pw_rank_rows *rows,
                       const struct pw_gpu_energy *energy, double scale)
{
    g_autoptr(GArray) members = PW_ARRAY_OF(struct sum_member);
    const double *rank_joules = &PW_ROW(struct pw_job_rank, job->ranks, rows->rank)->joules;
    double joules = scale * energy->joules, unresolved_joules = scale * energy->unresolved_joules;
    double unproven_joules = scale * fmax(energy->unproven_joules, LEAST_ERROR * energy->joules);
    list_sums(job, rows, energy->phase, 0, members);
    PW_EACH (const struct sum_member, member, members) {
        double error =
            hypot(unproven_joules, member->joules == rank_joules ? 0 : unresolved_joules);
        if (member->joules != &job->rank_joules)
            add_share(member, (struct pw_share){joules, error, error < MOST_GPU_ERROR * joules},
                      "gpu");
    }
}

void pw_add_power(struct pw_job *job, const char *kind, const struct pw_series *bins,
                  const double *bin_joules)
{
    for (size_t bin = 0; bin < bins->spans->len; bin++) {
        struct pw_row row = pw_series_row(bins, bin);
        PW_APPEND(job->power, struct pw_job_power, kind, pw_seconds(row.start_ns),
                  pw_row_seconds(&row), bin_joules[bin]);
    }
}

void pw_add_counts(struct pw_job *job, const struct pw_rank_rows *rows,
                   const struct pw_usage *usage, const GArray *events)
{
    for (guint index = 0; index < usage->users->len; index++) {
        const struct pw_user *user = pw_user_at(usage, index);
        if (user->phase < 0)
            continue;
        const struct pw_rank_rows *own = &rows[user->rank_index];
        struct pw_job_phase *phase =
            PW_ROW(struct pw_job_phase, job->rank_phases, own->rank_phases[user->phase]);
        double cpu_seconds = pw_total_use(usage, index)[PW_RANK_CPU_S];
        PW_ROW(struct pw_job_rank, job->ranks, own->rank)->cpu_seconds += cpu_seconds;
        PW_ROW(struct pw_job_phase, job->phases, own->job_phases[user->phase])->cpu_seconds +=
            cpu_seconds;
        phase->cpu_seconds += cpu_seconds;
        int at = phase->first_count;
        const double *count = pw_total_use(usage, index) + PW_RANK_EVENTS;
        PW_EACH (const struct pw_event, event, events) {
            if (event->counted)
                PW_ROW(struct pw_job_count, job->counts, at++)->count += *count;
            count++;
        }
    }
}
