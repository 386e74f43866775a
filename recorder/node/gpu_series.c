#include "recorder/node/gpu_series.h"

#include "common/clock.h"
#include "common/hash.h"

#include <math.h>

#define SLICE_NS (2 * PW_NS_PER_MS)
#define NS_PER_SLICE_TIME (PW_NS_PER_MS / 3) /* slices with many users are joined, to save room */
#define KERNEL_DISORDER_NS (3 * PW_NS_PER_S)
#define LONGEST_HOLD_NS (60 * PW_NS_PER_S)

static const double ROUNDING = 1e-6; /* of shares that add up to 1 */

enum { MOST_SLICES = 256, MOST_HELD_STRETCHES = 400000, MOST_USERS = 32768 };

struct user {
    struct pw_rank *rank;
    guint row; /* of its gpu_times */
    /* Where its last time was put, for its seconds and for its overlap. */
    struct {
        uint64_t list;
        guint at;
    } places[2];
};

struct stretch {
    int64_t start_ns, end_ns;
    int32_t user, gpu;
};

struct phase_stretch {
    struct stretch stretch;
    float share, unproven, variance;
};

struct others {
    double share, unproven_kernel_share;
    struct pw_gpu_claim job;
};

struct interval {
    int64_t start_ns, end_ns; /* the last is open, and ends at INT64_MAX */
    double microjoules;
    GArray *kernels, *phases, *others; /* the last by GPU */
};

struct slice {
    int64_t start_ns, end_ns;
    GArray *times;
    double kernel_seconds; /* of the GPU that is being added */
    double values[2];
};

struct pw_gpu_series_writer {
    struct pw_record *record;
    struct pw_gpu_evidence *evidence;
    int domain, gpu_count;
    GArray *users, *intervals;
    GHashTable *user_numbers;
    int64_t newest_kernel_ns;
    size_t held_stretches;
    double job_variance;

    struct slice slices[MOST_SLICES];
    int slice_count;
    uint64_t list_count; /* numbers the lists of times, so that a user knows if it is in one */
};

static struct interval *interval_at(const struct pw_gpu_series_writer *writer, guint index)
{
    return PW_ROW(struct interval, writer->intervals, index);
}

static struct interval *open_interval(const struct pw_gpu_series_writer *writer)
{
    return interval_at(writer, writer->intervals->len - 1);
}

static void begin_interval(struct pw_gpu_series_writer *writer, int64_t start_ns)
{
    PW_APPEND(writer->intervals, struct interval, start_ns, INT64_MAX, 0,
              PW_ARRAY_OF(struct stretch), PW_ARRAY_OF(struct phase_stretch),
              g_array_set_size(PW_ARRAY_OF(struct others), (guint)writer->gpu_count));
}

static void clear_interval(void *element)
{
    struct interval *interval = element;
    g_array_unref(interval->kernels);
    g_array_unref(interval->phases);
    g_array_unref(interval->others);
}

struct pw_gpu_series_writer *pw_gpu_series_create(struct pw_record *record, int domain,
                                                  int gpu_count)
{
    struct pw_gpu_series_writer *writer = g_new(struct pw_gpu_series_writer, 1);
    *writer = (struct pw_gpu_series_writer){record,
                                            pw_gpu_evidence_of(record->gpus, domain),
                                            domain,
                                            gpu_count,
                                            PW_ARRAY_OF(struct user),
                                            PW_ARRAY_OF(struct interval),
                                            g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(writer->intervals, clear_interval);
    for (int i = 0; i < MOST_SLICES; i++)
        writer->slices[i].times = PW_ARRAY_OF(struct pw_time);
    begin_interval(writer, 0);
    return writer;
}

void pw_gpu_series_destroy(struct pw_gpu_series_writer *writer)
{
    for (int i = 0; i < MOST_SLICES; i++)
        g_array_unref(writer->slices[i].times);
    g_array_unref(writer->users);
    g_array_unref(writer->intervals);
    g_hash_table_unref(writer->user_numbers);
    g_free(writer);
}

static struct pw_gpu_time *time_of(const struct pw_gpu_series_writer *writer, int number)
{
    const struct user *user = PW_ROW(struct user, writer->users, number);
    return PW_ROW(struct pw_gpu_time, user->rank->gpu_times, user->row);
}

/* Hashed one to one, since GLib's own hash would keep too few bits. */
static void *key_of(const struct pw_gpu_user *user)
{
    return GSIZE_TO_POINTER(pw_hash_number((uint64_t)user->rank->rank_index << 50 |
                                           (uint64_t)user->phase << 25 |
                                           (uint64_t)(user->kernel - PW_GPU_BETWEEN)));
}

/* Once there are too many, a new kernel counts as its phase. */
static int number_of(struct pw_gpu_series_writer *writer, struct pw_gpu_user user)
{
    void *key = key_of(&user);
    if (user.kernel >= 0 && writer->users->len >= MOST_USERS &&
        !g_hash_table_contains(writer->user_numbers, key)) {
        user.kernel = PW_GPU_UNTRACED;
        key = key_of(&user);
    }
    int number = GPOINTER_TO_INT(g_hash_table_lookup(writer->user_numbers, key)) - 1;
    if (number < 0) {
        number = (int)writer->users->len;
        PW_APPEND(writer->users, struct user, user.rank, user.rank->gpu_times->len);
        PW_APPEND(user.rank->gpu_times, struct pw_gpu_time, writer->domain, user.phase, user.kernel,
                  2 * number);
        g_hash_table_insert(writer->user_numbers, key, GINT_TO_POINTER(number + 1));
    }
    time_of(writer, number)->seen |= user.seen;
    return number;
}

static void add_late(struct pw_gpu_series_writer *writer, struct stretch late)
{
    struct pw_gpu_time *time = time_of(writer, late.user);
    time->late_start_ns =
        time->late_seconds > 0 ? MIN(time->late_start_ns, late.start_ns) : late.start_ns;
    time->late_end_ns = MAX(time->late_end_ns, late.end_ns);
    time->late_seconds += pw_seconds(late.end_ns - late.start_ns) / writer->gpu_count;
}

/* Cuts it at the readings, from the newest back. */
static void hold_kernel(struct pw_gpu_series_writer *writer, struct stretch kernel)
{
    for (guint i = writer->intervals->len; i-- > 0 && kernel.start_ns < kernel.end_ns;) {
        const struct interval *interval = interval_at(writer, i);
        if (kernel.end_ns <= interval->start_ns)
            continue;
        struct stretch part = kernel;
        kernel.end_ns = part.start_ns = MAX(kernel.start_ns, interval->start_ns);
        g_array_append_val(interval->kernels, part);
        writer->held_stretches++;
    }
    if (kernel.start_ns < kernel.end_ns)
        add_late(writer, kernel);
}

void pw_gpu_series_add_kernel(struct pw_gpu_series_writer *writer, int gpu,
                              const struct pw_gpu_user *user, int64_t start_ns, int64_t end_ns)
{
    struct stretch kernel = {MAX(start_ns, 0), end_ns, number_of(writer, *user), gpu};
    if (kernel.end_ns <= kernel.start_ns)
        return;
    writer->newest_kernel_ns = MAX(writer->newest_kernel_ns, end_ns);
    if (open_interval(writer)->kernels->len < MOST_HELD_STRETCHES)
        hold_kernel(writer, kernel);
    else /* the meter hangs */
        add_late(writer, kernel);
}

static double seconds_of(const struct pw_gpu_series_writer *writer,
                         const struct phase_stretch *phase)
{
    return pw_seconds(phase->stretch.end_ns - phase->stretch.start_ns) * phase->share /
           writer->gpu_count;
}

void pw_gpu_series_add_phase(struct pw_gpu_series_writer *writer, int gpu,
                             const struct pw_gpu_user *user, int64_t start_ns, int64_t end_ns,
                             const struct pw_gpu_claim *claim)
{
    struct phase_stretch phase = {{start_ns, end_ns, number_of(writer, *user), gpu},
                                  (float)claim->share,
                                  (float)claim->unproven,
                                  (float)claim->variance};
    g_array_append_val(open_interval(writer)->phases, phase);
    time_of(writer, phase.stretch.user)->pending_seconds += seconds_of(writer, &phase);
    writer->held_stretches++;
}

void pw_gpu_series_add_others(struct pw_gpu_series_writer *writer, int gpu, double other_share,
                              double unproven_kernel_share, const struct pw_gpu_claim *job)
{
    *PW_ROW(struct others, open_interval(writer)->others, gpu) =
        (struct others){other_share, unproven_kernel_share, *job};
}

void pw_gpu_series_add_reading(struct pw_gpu_series_writer *writer, int64_t end_ns,
                               double microjoules)
{
    struct interval *interval = open_interval(writer);
    g_autoptr(GArray) kernels = interval->kernels;
    interval->kernels = PW_ARRAY_OF(struct stretch);
    interval->end_ns = end_ns;
    interval->microjoules = microjoules;
    begin_interval(writer, end_ns);
    writer->held_stretches -= kernels->len;
    PW_EACH (const struct stretch, kernel, kernels)
        hold_kernel(writer, *kernel);
}

/* id is as in the series. A user's times must come list by list. */
static void add_time(struct pw_gpu_series_writer *writer, GArray *times, uint64_t list, int id,
                     double seconds)
{
    __auto_type place = &PW_ROW(struct user, writer->users, id / 2)->places[id % 2];
    if (place->list == list) {
        PW_ROW(struct pw_time, times, place->at)->seconds += (float)seconds;
        return;
    }
    place->list = list;
    place->at = times->len;
    PW_APPEND(times, struct pw_time, PW_ALL_LOCAL_RANKS, id, (float)seconds);
}

static void add_to_slice(struct pw_gpu_series_writer *writer, struct slice *slice, int id,
                         double seconds)
{
    uint64_t list = writer->list_count + 1 + (uint64_t)(slice - writer->slices);
    add_time(writer, slice->times, list, id, seconds);
    struct pw_gpu_time *time = time_of(writer, id / 2);
    *(id % 2 ? &time->overlap_seconds : &time->seconds) += seconds;
    slice->values[PW_GPU_IDLE_S] -= id % 2 ? 0 : seconds;
}

static struct slice *slice_at(struct pw_gpu_series_writer *writer, int64_t ns)
{
    int64_t length_ns = writer->slices[0].end_ns - writer->slices[0].start_ns;
    return &writer->slices[MIN((ns - writer->slices[0].start_ns) / length_ns,
                               writer->slice_count - 1)];
}

/* Each rank that shares a GPU is in every slice, so many ranks' slices would be joined anyway. Only
 * kernels need short ones first, to tell which phases had the time between them. */
static int64_t slice_ns_of(const struct pw_gpu_series_writer *writer,
                           const struct interval *interval)
{
    if (interval->kernels->len > 0)
        return SLICE_NS;
    int64_t ranks = 0;
    const struct pw_rank *last = NULL;
    PW_EACH (const struct phase_stretch, phase, interval->phases) {
        const struct pw_rank *rank = PW_ROW(struct user, writer->users, phase->stretch.user)->rank;
        ranks += phase->stretch.gpu == 0 && rank != last;
        last = rank;
    }
    return MAX(SLICE_NS, ranks * NS_PER_SLICE_TIME / 2);
}

static void begin_slices(struct pw_gpu_series_writer *writer, const struct interval *interval)
{
    int64_t span_ns = interval->end_ns - interval->start_ns;
    int64_t slice_ns = slice_ns_of(writer, interval);
    writer->slice_count = (int)CLAMP((span_ns + slice_ns / 2) / slice_ns, 1, MOST_SLICES);
    int64_t length_ns = span_ns / writer->slice_count;
    for (int i = 0; i < writer->slice_count; i++) {
        struct slice *slice = &writer->slices[i];
        int64_t start_ns = interval->start_ns + i * length_ns;
        int64_t end_ns = i + 1 < writer->slice_count ? start_ns + length_ns : interval->end_ns;
        *slice = (struct slice){start_ns, end_ns, g_array_set_size(slice->times, 0),
                                .values[PW_GPU_IDLE_S] = pw_seconds(end_ns - start_ns)};
    }
}

/* Up to the next moment at which one of them ends. Returns that, and drops those that do. */
static int64_t run_kernels(struct pw_gpu_series_writer *writer, GArray *running, int64_t from_ns,
                           int64_t until_ns, double unproven_share)
{
    struct slice *slice = slice_at(writer, from_ns);
    until_ns = MIN(until_ns, slice->end_ns);
    PW_EACH (const struct stretch, kernel, running)
        until_ns = MIN(until_ns, kernel->end_ns);
    double seconds = pw_seconds(until_ns - from_ns) / writer->gpu_count,
           own = seconds / running->len;
    slice->kernel_seconds += seconds;
    for (guint i = running->len; i-- > 0;) {
        const struct stretch *kernel = PW_ROW(struct stretch, running, i);
        add_to_slice(writer, slice, 2 * kernel->user, own);
        time_of(writer, kernel->user)->unproven_seconds += unproven_share * own;
        if (own < seconds)
            add_to_slice(writer, slice, 2 * kernel->user + 1, seconds - own);
        if (kernel->end_ns == until_ns)
            g_array_remove_index_fast(running, i);
    }
    return until_ns;
}

static void slice_kernels(struct pw_gpu_series_writer *writer, const GArray *sorted, int gpu,
                          double unproven_share)
{
    g_autoptr(GArray) running = PW_ARRAY_OF(struct stretch);
    int64_t reached_ns = 0;
    PW_EACH (const struct stretch, kernel, sorted) {
        if (kernel->gpu != gpu)
            continue;
        while (running->len > 0 && reached_ns < kernel->start_ns)
            reached_ns = run_kernels(writer, running, reached_ns, kernel->start_ns, unproven_share);
        reached_ns = kernel->start_ns;
        g_array_append_vals(running, kernel, 1);
    }
    while (running->len > 0)
        reached_ns = run_kernels(writer, running, reached_ns, INT64_MAX, unproven_share);
}

/* The meter's seconds, in that part of the slice, in which the GPU ran no traced kernel. */
static double free_seconds(const struct pw_gpu_series_writer *writer, const struct slice *slice,
                           int64_t start_ns, int64_t end_ns)
{
    int64_t overlap_ns = MIN(end_ns, slice->end_ns) - MAX(start_ns, slice->start_ns);
    double whole = pw_seconds(slice->end_ns - slice->start_ns);
    double seconds = whole / writer->gpu_count - slice->kernel_seconds;
    return seconds > 1e-10 ? seconds * pw_seconds(overlap_ns) / whole : 0;
}

static void slice_phase(struct pw_gpu_series_writer *writer, const struct phase_stretch *phase,
                        double interval_seconds)
{
    const struct stretch *stretch = &phase->stretch;
    struct pw_gpu_time *time = time_of(writer, stretch->user);
    double sum = 0;
    for (struct slice *slice = slice_at(writer, stretch->start_ns);
         slice <= slice_at(writer, stretch->end_ns - 1); slice++) {
        double seconds = free_seconds(writer, slice, stretch->start_ns, stretch->end_ns);
        if (seconds > 0)
            add_to_slice(writer, slice, 2 * stretch->user, phase->share * seconds);
        sum += seconds;
    }
    time->pending_seconds = fmax(time->pending_seconds - seconds_of(writer, phase), 0);
    time->unproven_seconds += phase->unproven * sum;
    time->variance += phase->variance * sum * sum / interval_seconds;
}

static void slice_gpu(struct pw_gpu_series_writer *writer, const struct interval *interval, int gpu)
{
    const struct others *others = PW_ROW(struct others, interval->others, gpu);
    double interval_seconds = pw_seconds(interval->end_ns - interval->start_ns);
    double untraced = 0, traced = 0;
    slice_kernels(writer, interval->kernels, gpu, others->unproven_kernel_share);
    PW_EACH (const struct phase_stretch, phase, interval->phases)
        if (phase->stretch.gpu == gpu)
            slice_phase(writer, phase, interval_seconds);
    for (struct slice *slice = writer->slices; slice < writer->slices + writer->slice_count;
         slice++) {
        double seconds = free_seconds(writer, slice, slice->start_ns, slice->end_ns);
        slice->values[PW_GPU_OTHER_S] += others->share * seconds;
        slice->values[PW_GPU_IDLE_S] -= others->share * seconds;
        untraced += seconds;
        traced += slice->kernel_seconds;
        slice->kernel_seconds = 0;
    }
    double deviation = sqrt(writer->job_variance);
    writer->job_variance += others->job.variance * untraced * untraced / interval_seconds;
    PW_ROW(struct pw_domain, writer->record->node.domains, writer->domain)->unproven_seconds +=
        others->job.unproven * untraced + others->unproven_kernel_share * traced +
        1.96 * (sqrt(writer->job_variance) - deviation);
}

/* A sum that has no end yet starts with this slice. */
static void join(struct pw_gpu_series_writer *writer, struct slice *sum, const struct slice *slice)
{
    if (sum->end_ns == 0) {
        sum->start_ns = slice->start_ns;
        writer->list_count++;
    }
    sum->end_ns = slice->end_ns;
    if (slice->values[PW_GPU_IDLE_S] > ROUNDING * pw_seconds(slice->end_ns - slice->start_ns))
        sum->values[PW_GPU_IDLE_S] += slice->values[PW_GPU_IDLE_S];
    sum->values[PW_GPU_OTHER_S] += slice->values[PW_GPU_OTHER_S];
    PW_EACH (const struct pw_time, time, slice->times)
        add_time(writer, sum->times, writer->list_count, time->phase, time->seconds);
}

static struct pw_row row_of(const struct slice *slice, const double *values)
{
    return (struct pw_row){slice->start_ns, slice->end_ns, values, (const void *)slice->times->data,
                           slice->times->len};
}

/* To join two such slices loses nothing. */
static bool are_alike(const struct slice *a, const struct slice *b)
{
    const struct pw_time *left = (const void *)a->times->data,
                         *right = (const void *)b->times->data;
    bool alike = a->times->len == b->times->len &&
                 fabs(a->values[PW_GPU_OTHER_S] - b->values[PW_GPU_OTHER_S]) < 1e-7;
    for (guint i = 0; alike && i < a->times->len; i++)
        alike =
            left[i].phase == right[i].phase && fabsf(left[i].seconds - right[i].seconds) < 1e-7F;
    return alike;
}

static void store_slices(struct pw_gpu_series_writer *writer, GArray *times)
{
    const struct slice *end = writer->slices + writer->slice_count;
    struct slice sum = {.times = times};
    bool is_uniform = true;
    for (const struct slice *slice = writer->slices; slice < end; slice++) {
        join(writer, &sum, slice);
        is_uniform = is_uniform && slice + 1 < end && are_alike(slice, slice + 1);
        bool is_crowded = sum.end_ns - sum.start_ns < times->len * NS_PER_SLICE_TIME;
        if (slice + 1 < end && (is_uniform || is_crowded))
            continue;
        struct pw_row row = row_of(&sum, sum.values);
        pw_reservoir_add(&writer->evidence->series[PW_GPU_SLICES], &row, &pw_gpu_slice_limits);
        sum = (struct slice){.times = g_array_set_size(times, 0)};
        is_uniform = true;
    }
}

static int by_start(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void store_interval(struct pw_gpu_series_writer *writer, const struct interval *interval)
{
    g_autoptr(GArray) times = PW_ARRAY_OF(struct pw_time);
    g_array_sort(interval->kernels, by_start);
    begin_slices(writer, interval);
    for (int gpu = 0; gpu < writer->gpu_count; gpu++)
        slice_gpu(writer, interval, gpu);
    writer->list_count += MOST_SLICES;
    store_slices(writer, times);

    struct slice sum = {.times = times};
    for (int i = 0; i < writer->slice_count; i++)
        join(writer, &sum, &writer->slices[i]);
    const double values[] = {sum.values[PW_GPU_IDLE_S], sum.values[PW_GPU_OTHER_S],
                             interval->microjoules};
    struct pw_row row = row_of(&sum, values);
    pw_timeline_add(&writer->evidence->series[PW_GPU_TIMELINE], &row, &pw_gpu_timeline_limits);
}

/* A kernel is reported only after its end. So while none has ended for a time, a long one may be
 * running, and the intervals wait for it. */
static bool must_wait(const struct pw_gpu_series_writer *writer, const struct interval *interval)
{
    return interval->end_ns > writer->newest_kernel_ns - KERNEL_DISORDER_NS &&
           interval->end_ns > open_interval(writer)->start_ns - LONGEST_HOLD_NS &&
           writer->held_stretches < MOST_HELD_STRETCHES;
}

void pw_gpu_series_store(struct pw_gpu_series_writer *writer, bool may_get_kernels)
{
    while (writer->intervals->len > 1) {
        const struct interval *oldest = interval_at(writer, 0);
        if (may_get_kernels && must_wait(writer, oldest))
            return;
        store_interval(writer, oldest);
        writer->held_stretches -= oldest->kernels->len + oldest->phases->len;
        g_array_remove_index(writer->intervals, 0);
    }
}
