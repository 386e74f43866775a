#include "tools/ceilings/team.h"

#include "common/clock.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>

/* The best slice counts, so that a disturbance costs nothing unless it lasts throughout. */
enum { SLICES = 40, SLICE_MS = 5 };
#define SLICE_NS (SLICE_MS * PW_NS_PER_MS)

/* For the threads to start, caches to fill and the clock to settle. */
#define WARM_UP_NS (30 * PW_NS_PER_MS)
#define START_NS_PER_THREAD (PW_NS_PER_MS / 5)

struct thread {
    _Alignas(128) struct pw_team_worker worker; /* a copy, so that no two share a cache line */
    const struct pw_team *team;
    pw_step *step;
    pthread_t handle;
    int64_t start_ns; /* of the first slice; 0 for a single step */
    double work[SLICES], cpu_share;
};

/* A step's work is spread evenly over the time that it took. */
static void add_work(struct thread *thread, int64_t from_ns, int64_t to_ns, double work)
{
    for (int64_t slice = MAX(from_ns, 0) / SLICE_NS; slice < SLICES && slice * SLICE_NS < to_ns;
         slice++) {
        int64_t inside_ns = MIN(to_ns, (slice + 1) * SLICE_NS) - MAX(from_ns, slice * SLICE_NS);
        thread->work[slice] += work * (double)inside_ns / (double)MAX(to_ns - from_ns, 1);
    }
}

static void *run(void *argument)
{
    struct thread *thread = argument;
    hwloc_set_cpubind(thread->team->hwloc, thread->worker.cpu->cpuset, HWLOC_CPUBIND_THREAD);
    int64_t first_ns = pw_now_ns() - thread->start_ns, now_ns = first_ns;
    do {
        int64_t from_ns = now_ns;
        double work = thread->step(&thread->worker, thread->team->context);
        now_ns = pw_now_ns() - thread->start_ns;
        add_work(thread, from_ns, now_ns, work);
    } while (thread->start_ns && now_ns < SLICES * SLICE_NS);
    thread->cpu_share = (double)pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) / (double)(now_ns - first_ns);
    return NULL;
}

/* NaN if a meter cannot be read. */
static double read_joules(const GPtrArray *meters)
{
    double joules = 0;
    for (guint i = 0; i < meters->len; i++) {
        uint64_t total_uj;
        bool is_good = pw_meter_read(meters->pdata[i], pw_now_ns(), &total_uj) == PW_READ_OK;
        joules += is_good ? 1e-6 * (double)total_uj : NAN;
    }
    return joules;
}

/* It reads now and then, since some meters give power. It stops before the workers do. */
static double watch_watts(const GPtrArray *meters, int64_t start_ns)
{
    enum { READ_MS = 20 };
    if (meters->len == 0)
        return NAN;
    pw_sleep_ms(MAX(start_ns - pw_now_ns(), 0) / PW_NS_PER_MS);
    double first_joules = read_joules(meters), joules = NAN;
    int64_t first_ns = pw_now_ns(), now_ns = first_ns;
    while (now_ns + READ_MS * PW_NS_PER_MS < start_ns + SLICES * SLICE_NS) {
        pw_sleep_ms(READ_MS);
        joules = read_joules(meters) - first_joules;
        now_ns = pw_now_ns();
    }
    return joules > 0 ? joules / pw_seconds(now_ns - first_ns) : NAN;
}

static void sum_up(const struct thread *threads, int count, struct pw_trial *trial)
{
    for (int slice = 0; slice < SLICES; slice++) {
        double rate = 0;
        for (int i = 0; i < count; i++)
            rate += threads[i].work[slice] / pw_seconds(SLICE_NS);
        trial->best_rate = fmax(trial->best_rate, rate);
        trial->mean_rate += rate / SLICES;
    }
    for (int i = 0; i < count; i++)
        trial->cpu_share += threads[i].cpu_share / count;
}

/* Without a trial, each worker takes a single step. */
static int run_team(const struct pw_team *team, pw_step *step, struct pw_trial *trial)
{
    struct thread *threads =
        aligned_alloc(_Alignof(struct thread), (size_t)(team->count + 1) * sizeof *threads);
    int64_t start_ns = trial ? pw_now_ns() + WARM_UP_NS + team->count * START_NS_PER_THREAD : 0;
    int started = 0, errnum = threads ? 0 : ENOMEM;
    while (started < team->count && !errnum) {
        threads[started] =
            (struct thread){team->workers[started], team, step, .start_ns = start_ns};
        errnum = pthread_create(&threads[started].handle, NULL, run, &threads[started]);
        started += !errnum;
    }
    double watts = trial ? watch_watts(team->meters, start_ns) : NAN;
    for (int i = 0; i < started; i++)
        pthread_join(threads[i].handle, NULL);
    if (trial) {
        *trial = (struct pw_trial){.watts = watts};
        sum_up(threads, started, trial);
    }
    free(threads);
    errno = errnum;
    return errnum ? -1 : 0;
}

int pw_team_measure(const struct pw_team *team, pw_step *step, struct pw_trial *trial)
{
    return run_team(team, step, trial);
}

int pw_team_step(const struct pw_team *team, pw_step *step)
{
    return run_team(team, step, NULL);
}
