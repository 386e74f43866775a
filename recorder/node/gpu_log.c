#include "recorder/node/gpu_log.h"

#include "common/clock.h"
#include "recorder/node/gpu_series.h"
#include "recorder/node/power_buffer.h"
#include "recorder/ranks/phase_cursor.h"
#include "recorder/stacks/phase_history.h"

#include <math.h>

#define SAMPLES_EVERY_NS PW_NS_PER_S /* the buffer holds about two seconds */
#define LONGEST_SAMPLE_NS (250 * PW_NS_PER_MS)

/* Visits to phases that are looked up for one reading, over all ranks. This bounds the cost. */
enum { MOST_VISITS = 512, LEAST_VISITS_OF_A_RANK = 8 };

struct pw_gpu_log {
    struct pw_recording *recording;
    struct pw_gpu_users *users;
    pw_gpu_set gpus;
    int domain_row;
    struct pw_gpu_series_writer *writer;
    struct pw_gpu_evidence *evidence;
    struct pw_update_time last;
    GArray *cursors, *visits;

    /* Only for the meter's thread. */
    struct pw_power_buffer buffer;
    int64_t sampled_ns, last_sample_ns;
};

struct pw_gpu_log *pw_gpu_log_create(struct pw_recording *recording, struct pw_gpu_users *users,
                                     const struct pw_meter *meter, int domain_row)
{
    struct pw_record *record = recording->record;
    const struct pw_gpus *gpus = pw_gpu_users_gpus(users);
    return PW_NEW(struct pw_gpu_log, recording, users, meter->gpus, domain_row,
                  pw_gpu_series_create(record, domain_row, __builtin_popcountll(meter->gpus)),
                  pw_gpu_evidence_of(record->gpus, domain_row), .last.error_ns = PW_NS_PER_S,
                  .cursors = PW_ARRAY_OF(struct pw_phase_cursor),
                  .visits = PW_ARRAY_OF(struct pw_phase_visit),
                  .buffer = pw_power_buffer_of(gpus, meter->gpu));
}

/* Among those of the meter. */
static int place_of(const struct pw_gpu_log *log, int gpu)
{
    return __builtin_popcountll(log->gpus & (PW_GPU_BIT(gpu) - 1));
}

/* A page without histories tells only how long each phase has lasted lately. */
static void add_visits_by_totals(struct pw_gpu_log *log, const struct pw_rank *rank,
                                 int64_t start_ns, int64_t end_ns)
{
    struct pw_phase_cursor *cursor = pw_phase_cursor_of(log->cursors, rank->rank_index);
    pw_phase_cursor_advance(cursor, rank);
    PW_EACH (const struct pw_time, step, cursor->steps)
        PW_APPEND(log->visits, struct pw_phase_visit, step->phase, start_ns, end_ns,
                  step->seconds / cursor->seconds);
}

/* Fills log->visits, in monotonic times. Returns whether they are only samples. A rank has its
 * share for the whole interval, even if it starts or ends within it. */
static bool find_visits(struct pw_gpu_log *log, const struct pw_local_rank *local, int64_t end_ns,
                        guint most)
{
    const struct pw_page_reader *lead = local->pages.lead;
    int64_t origin_ns = log->recording->origin_ns, start_ns = origin_ns + log->last.ns;
    g_array_set_size(log->visits, 0);
    if (lead && !lead->has_histories)
        add_visits_by_totals(log, local->rank, start_ns, origin_ns + end_ns);
    return log->visits->len == 0 &&
           pw_phases_between(local, start_ns, origin_ns + end_ns, most, log->visits);
}

static void add_phases(struct pw_gpu_log *log, struct pw_local_rank *local, int gpu,
                       const struct pw_gpu_share *share, int64_t end_ns, guint most)
{
    int64_t origin_ns = log->recording->origin_ns;
    double variance = share->variance;
    if (find_visits(log, local, end_ns, most))
        variance += share->share * share->share * pw_seconds(end_ns - log->last.ns);
    struct pw_gpu_user user = {local->rank,
                               .kernel = share->traced ? PW_GPU_BETWEEN : PW_GPU_UNTRACED,
                               .seen = share->seen};
    int unmarked = PW_UNMARKED;
    PW_EACH (const struct pw_phase_visit, visit, log->visits) {
        if (visit->phase < 0 && unmarked < 0)
            unmarked = pw_index_unmarked(&local->index, pw_local_rank_stage(local),
                                         pw_local_rank_is_paused(local));
        user.phase = visit->phase < 0 ? unmarked : visit->phase;
        struct pw_gpu_claim claim = {visit->weight * share->share, visit->weight * share->unproven,
                                     visit->weight * visit->weight * variance};
        pw_gpu_series_add_phase(log->writer, place_of(log, gpu), &user, visit->start_ns - origin_ns,
                                visit->end_ns - origin_ns, &claim);
    }
}

/* Loads the histories of the ranks that have a share. Returns how many visits each may have. */
static guint prepare_visits(const GPtrArray *local_ranks, const struct pw_gpu_share *shares)
{
    guint count = 0;
    for (guint i = 0; i < local_ranks->len; i++) {
        if (shares[i].share <= 0)
            continue;
        pw_phase_history_load(local_ranks->pdata[i]);
        count++;
    }
    return MAX(MOST_VISITS / MAX(count, 1), LEAST_VISITS_OF_A_RANK);
}

static void add_users(struct pw_gpu_log *log, int gpu, int64_t end_ns)
{
    const GPtrArray *local_ranks = log->recording->local_ranks;
    struct pw_domain *domain =
        PW_ROW(struct pw_domain, log->recording->record->node.domains, log->domain_row);
    g_autofree struct pw_gpu_share *shares = g_new(struct pw_gpu_share, local_ranks->len + 1);
    double other = pw_gpu_users_share(log->users, gpu, log->last.ns, shares);
    double unproven_kernel_share = other;
    struct pw_gpu_claim job = {0};
    guint most_visits = prepare_visits(local_ranks, shares);
    for (guint i = 0; i < local_ranks->len; i++) {
        const struct pw_gpu_share *share = &shares[i];
        if (share->share <= 0)
            continue;
        add_phases(log, local_ranks->pdata[i], gpu, share, end_ns, most_visits);
        job.unproven += fmin(share->unproven, share->proven ? share->share * other : 1);
        job.variance = fmax(job.variance, other > 0 ? share->variance : 0);
        unproven_kernel_share = share->proven ? unproven_kernel_share : 1;
        domain->shared |= share->shared;
    }
    pw_gpu_series_add_others(log->writer, place_of(log, gpu), other, unproven_kernel_share, &job);
}

static void add_row(struct pw_series *series, int64_t start_ns, int64_t end_ns, double microjoules,
                    int64_t error_ns)
{
    const double values[] = {microjoules, pw_seconds(error_ns)};
    pw_reservoir_add(series, &(struct pw_row){start_ns, end_ns, values}, &pw_gpu_reading_limits);
}

void pw_gpu_log_add_reading(struct pw_gpu_log *log, struct pw_update_time update, uint64_t step_uj)
{
    update.ns = MAX(update.ns, log->last.ns + 1);
    for (int gpu = 0; gpu < PW_MAX_GPUS; gpu++)
        if (log->gpus & PW_GPU_BIT(gpu))
            add_users(log, gpu, update.ns);
    add_row(&log->evidence->series[PW_GPU_READINGS], log->last.ns, update.ns, (double)step_uj,
            MAX(log->last.error_ns, update.error_ns));
    pw_gpu_series_add_reading(log->writer, update.ns, (double)step_uj);
    pw_gpu_series_store(log->writer, pw_gpu_users_are_traced(log->users));
    log->last = update;
}

void pw_gpu_log_add_kernels(struct pw_gpu_log *log, const struct pw_local_rank *local,
                            const struct pw_kernel_span *spans, size_t count)
{
    int64_t origin_ns = log->recording->origin_ns, now_ns = pw_now_ns();
    pw_gpu_set used = 0;
    for (const struct pw_kernel_span *span = spans; span < spans + count; span++) {
        if (span->gpu < 0 || span->gpu >= PW_MAX_GPUS || !(log->gpus & PW_GPU_BIT(span->gpu)) ||
            span->start_ns < origin_ns || span->end_ns < span->start_ns ||
            span->end_ns > now_ns + PW_NS_PER_S)
            continue;
        used |= PW_GPU_BIT(span->gpu);
        pw_gpu_series_add_kernel(
            log->writer, place_of(log, span->gpu),
            &(struct pw_gpu_user){local->rank, span->phase, span->kernel, true},
            span->start_ns - origin_ns, span->end_ns - origin_ns);
    }
    pw_gpu_users_add_launches(log->users, local, used);
}

void pw_gpu_log_read_samples(struct pw_gpu_log *log)
{
    struct pw_power_sample samples[PW_MOST_POWER_SAMPLES];
    int64_t now_ns = pw_now_ns();
    if (now_ns - log->sampled_ns < SAMPLES_EVERY_NS)
        return;
    log->sampled_ns = now_ns;
    size_t count = pw_power_buffer_read(&log->buffer, samples);
    g_mutex_lock(&log->recording->lock);
    for (size_t i = 0; i < count; i++) {
        int64_t start_ns = log->last_sample_ns, end_ns = samples[i].ns - log->recording->origin_ns;
        if (end_ns <= start_ns || samples[i].ns > now_ns + PW_NS_PER_S)
            continue;
        if (start_ns > 0 && end_ns - start_ns <= LONGEST_SAMPLE_NS)
            add_row(&log->evidence->series[PW_GPU_SAMPLES], start_ns, end_ns,
                    samples[i].watts * pw_seconds(end_ns - start_ns) * 1e6, 0);
        log->last_sample_ns = end_ns;
    }
    g_mutex_unlock(&log->recording->lock);
}

/* The moments since the last update have no energy, and are left out. Those of a meter that has
 * stopped answering are kept, since the merge fills that gap. */
void pw_gpu_log_flush(struct pw_gpu_log *log)
{
    const struct pw_record *record = log->recording->record;
    const struct pw_domain *domain =
        PW_ROW(struct pw_domain, record->node.domains, log->domain_row);
    int64_t now_ns = pw_recording_now(log->recording).ns;
    if (now_ns - log->last.ns > 4 * MAX(domain->update_ns, domain->observed_update_ns))
        pw_gpu_log_add_reading(log, (struct pw_update_time){now_ns, PW_NS_PER_S}, 0);
    pw_gpu_series_store(log->writer, false);
}
