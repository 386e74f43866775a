/* The MPI program that bench/run.py times, bare and under each tool. Rank 0 prints a figure.
 *
 *   a name in `loops`, or threads: the nanoseconds that a tool adds to each call, and on a second
 *     line those that two reads of the cycle counter add
 *   pingpong: nanoseconds for each message
 *   steps, lockstep [SECONDS]: the time of a steady loop, over what it would be undisturbed, once
 *     it has run for that long; and on a second line the same with long delays counted only where a
 *     rank was preempted
 *   work SECONDS: computes and communicates, then prints its peak memory in kB
 *   phases SECONDS: the same, but mostly asleep, so that hundreds of ranks can all move on few CPUs
 *   calling SECONDS: as phases, with 20,000 MPI calls a second, as ranks with a core each make
 *
 * The last three make the file "started" once all ranks run. */
#include "bench/peak_memory.h"
#include "common/clock.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <pwrwrap.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

enum { BATCHES = 151, PAIRS = 1000, BURST_PAIRS = 100, STEPS = 100, FACES = 6 };
enum { LONGEST_DELAY_NS = 500000, LONGEST_OWN_DELAY_NS = 4000, SETTLED_STRETCHES = 9 };
enum { CALLS_OF_A_STEP = 260 };

#define MEASURED_CALLS(each) each(Barrier) each(Wait) each(Testany) each(Sendrecv) each(Allreduce)

/* A way into MPI: as a program's calls go, or past every tool. */
struct way {
#define MEMBER(name) __typeof__(MPI_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    MEASURED_CALLS(MEMBER)
};

#define WRAPPED(name) MPI_##name,
static const struct way wrapped = {MEASURED_CALLS(WRAPPED)};
static struct way direct;

static int rank;
static MPI_Datatype faces[FACES];
static _Thread_local MPI_Comm alone;
static _Thread_local MPI_Request no_request;
static _Thread_local double out[64], in[64];
static _Thread_local volatile uint64_t kept; /* so that the compiler leaves the work in */

/* Each way gets its own copy of a loop: a call with two targets would often be mispredicted. The
 * body that follows does two of what is measured. */
#define LOOP(name)                                                                         \
    static inline                                                                          \
        __attribute__((always_inline)) void name##_twice(const struct way *mpi, int step); \
    static void name(const struct way *mpi, int pairs)                                     \
    {                                                                                      \
        for (int step = 0; mpi == &wrapped && step < pairs; step++)                        \
            name##_twice(&wrapped, step);                                                  \
        for (int step = 0; mpi == &direct && step < pairs; step++)                         \
            name##_twice(&direct, step);                                                   \
    }                                                                                      \
    static inline void name##_twice(const struct way *mpi, __attribute__((unused)) int step)

typedef void loop_function(const struct way *mpi, int pairs);

LOOP(repeated)
{
    mpi->Barrier(alone);
    mpi->Barrier(alone);
}

LOOP(polling)
{
    int index, is_done;
    mpi->Testany(1, &no_request, &index, &is_done, MPI_STATUS_IGNORE);
    mpi->Testany(1, &no_request, &index, &is_done, MPI_STATUS_IGNORE);
}

LOOP(spinning)
{
    int index, is_done;
    for (int i = 0; i < 2; i++) {
        __asm__("" : "+r"(i)); /* else it is unrolled into two sites */
        mpi->Testany(1, &no_request, &index, &is_done, MPI_STATUS_IGNORE);
    }
}

LOOP(mixed)
{
    mpi->Barrier(alone);
    mpi->Wait(&no_request, MPI_STATUS_IGNORE);
}

static inline __attribute__((always_inline)) void exchange(const struct way *mpi, int count,
                                                           MPI_Datatype type, int source)
{
    mpi->Sendrecv(out, count, type, 0, 0, in, count, type, source, 0, alone, MPI_STATUS_IGNORE);
    mpi->Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, alone);
}

LOOP(sized)
{
    exchange(mpi, 1, MPI_DOUBLE, 0);
}

LOOP(changing)
{
    exchange(mpi, 1 + step % 8, MPI_DOUBLE, step % 2 ? 0 : MPI_ANY_SOURCE);
}

LOOP(derived)
{
    exchange(mpi, 1 + step % 2, faces[step % FACES], 0);
}

/* The least that any tool which times both calls must add. */
LOOP(clocked)
{
    uint64_t start_ticks = pw_ticks();
    mpi->Barrier(alone);
    kept += pw_ticks() - start_ticks;
    start_ticks = pw_ticks();
    mpi->Wait(&no_request, MPI_STATUS_IGNORE);
    kept += pw_ticks() - start_ticks;
}

LOOP(region)
{
    for (int i = 0; mpi == &wrapped && i < 2; i++) {
        pwrwrap_region_begin("assemble_matrix");
        pwrwrap_region_end("assemble_matrix");
    }
}

static const struct loop {
    const char *name;
    loop_function *run;
    bool is_spaced; /* its calls come in bursts, too seldom for any to go untimed */
} loops[] = {
    {"mixed", mixed, false},       {"repeated", repeated, false},       {"polling", polling, false},
    {"sized", sized, false},       {"changing", changing, false},       {"derived", derived, false},
    {"spaced", mixed, true},       {"spaced-changing", changing, true}, {"region", region, false},
    {"spinning", spinning, false}, {"spaced-sized", sized, true},
};

LOOP(pingpong)
{
    char byte = 0;
    (void)mpi;
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender)
            MPI_Send(&byte, 1, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&byte, 1, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Each operation waits for the last, so caches and neighbours matter little. */
static double compute(double value, int operations)
{
    for (int i = 0; i < operations; i++)
        value = value * 0.999 + 1;
    return value;
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double batch_ns(loop_function *volatile run, const struct way *mpi, bool is_spaced)
{
    int pairs = is_spaced ? BURST_PAIRS : PAIRS;
    kept += (uint64_t)compute((double)(kept & 1), is_spaced ? 40000 : 0);
    int64_t start_ns = pw_now_ns();
    run(mpi, pairs);
    return (double)(pw_now_ns() - start_ns) / (2 * pairs);
}

/* Short batches with and without the tool take turns, so that the machine's drift meets both. */
static double added_ns(const struct loop *loop, MPI_Comm own)
{
    double tool_ns[BATCHES], clock_ns[BATCHES];
    alone = own;
    no_request = MPI_REQUEST_NULL;
    size_t batch = 0;
    int64_t end_ns = pw_now_ns() + PW_NS_PER_S; /* a tool that unwinds may take minutes */
    for (; batch < BATCHES && (batch < 5 || pw_now_ns() < end_ns); batch++) {
        /* Else a busy machine preempts a call, which then looks long and keeps its kind timed. */
        if (batch % 5 == 0)
            pw_sleep_ms(batch ? 5 : 200);
        tool_ns[batch] = batch_ns(loop->run, &wrapped, loop->is_spaced);
        tool_ns[batch] -= batch_ns(loop->run, &direct, loop->is_spaced);
        clock_ns[batch] = batch_ns(clocked, &direct, false);
        clock_ns[batch] -= batch_ns(mixed, &direct, false);
    }
    if (own == MPI_COMM_SELF)
        printf("clock %f\n", median_of(clock_ns, batch));
    return median_of(tool_ns, batch);
}

/* pwrwrap wraps the profiling names too, but not for those who ask the library itself. */
static void prepare_loops(void)
{
    Dl_info info;
    void *library =
        dladdr((void *)PMPI_Comm_rank, &info) ? dlopen(info.dli_fname, RTLD_LAZY) : NULL;
    if (!library)
        MPI_Abort(MPI_COMM_WORLD, 1);
#define DIRECT(name) dlsym(library, "PMPI_" #name),
    direct = (struct way){MEASURED_CALLS(DIRECT)};
    for (int i = 0; i < FACES; i++) {
        MPI_Type_contiguous(1 + i, MPI_DOUBLE, &faces[i]);
        MPI_Type_commit(&faces[i]);
    }
}

static void *keep_company(void *own)
{
    added_ns(&loops[0], *(MPI_Comm *)own);
    return NULL;
}

static double threads_ns(void)
{
    pthread_t other;
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_SELF, &own);
    pthread_create(&other, NULL, keep_company, &own);
    double ns = added_ns(&loops[0], MPI_COMM_SELF);
    pthread_join(other, NULL);
    return ns;
}

static double pingpong_ns(void)
{
    double ns[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++)
        ns[batch] = batch_ns(pingpong, &wrapped, false);
    return median_of(ns, BATCHES);
}

struct stretch {
    double all, preempted;
};

static double count_preemptions(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (double)usage.ru_nivcsw;
}

/* Also gives how often all ranks had been preempted by the end of each. */
static void time_steps(MPI_Comm together, double ns[STEPS], double preemptions[STEPS])
{
    int64_t start_ns = pw_now_ns();
    for (int step = 0; step < STEPS; step++) {
        kept += (uint64_t)compute((double)(kept & 1), 40000);
        preemptions[step] = count_preemptions();
        MPI_Allreduce(MPI_IN_PLACE, &preemptions[step], 1, MPI_DOUBLE, MPI_SUM, together);
        int64_t end_ns = pw_now_ns();
        ns[step] = (double)(end_ns - start_ns);
        start_ns = end_ns;
    }
}

/* A machine's speed drifts more than a tool slows it, so each step is set against its neighbours.
 * Most are not interrupted, and their median is what all would have taken. A busy host takes a
 * virtual CPU away for milliseconds, which would drown the rest, so longer delays are cut short.
 * A preemption inside the collective is seen a step late, and cold caches slow the next step. */
static struct stretch stretch_of_steps(MPI_Comm together)
{
    double ns[STEPS], sorted_ns[STEPS], preemptions[STEPS], undisturbed_ns = 0;
    struct stretch taken_ns = {0};
    MPI_Barrier(MPI_COMM_WORLD);
    for (int batch = 0; batch < 100; batch++) {
        time_steps(together, ns, preemptions);
        double usual_ns = median_of(memcpy(sorted_ns, ns, sizeof ns), STEPS);
        for (int step = 2; step < STEPS - 1; step++) {
            bool is_preempted = preemptions[step + 1] > preemptions[step - 2];
            undisturbed_ns += usual_ns;
            taken_ns.all += MIN(ns[step], usual_ns + LONGEST_DELAY_NS);
            taken_ns.preempted +=
                MIN(ns[step], usual_ns + (is_preempted ? LONGEST_DELAY_NS : LONGEST_OWN_DELAY_NS));
        }
    }
    return (struct stretch){taken_ns.all / undisturbed_ns, taken_ns.preempted / undisturbed_ns};
}

static double stretch_after(double seconds, MPI_Comm together)
{
    double end = MPI_Wtime() + seconds;
    for (int goes_on = seconds > 0; goes_on;) {
        goes_on = stretch_of_steps(together).all > 0 && MPI_Wtime() < end;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    struct stretch sum = {0};
    int count = seconds > 0 ? SETTLED_STRETCHES : 1;
    for (int i = 0; i < count; i++) {
        struct stretch stretch = stretch_of_steps(together);
        sum = (struct stretch){sum.all + stretch.all, sum.preempted + stretch.preempted};
    }
    if (rank == 0)
        printf("preempted %f\n", sum.preempted / count);
    return sum.all / count;
}

static void note_start(double seconds)
{
    if (seconds <= 0)
        return;
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *file = rank == 0 ? fopen("started", "w") : NULL;
    if (file)
        fclose(file);
}

static double phases_kb(double seconds, int more_calls)
{
    static const char *const regions[] = {"assemble", "solve", "update"};
    note_start(seconds);
    int64_t end_ns = pw_now_ns() + (int64_t)(seconds * 1e9);
    for (int step = rank; pw_now_ns() < end_ns; step++) {
        pwrwrap_region_begin(regions[step % 3]);
        kept += (uint64_t)compute(step, 2000);
        pw_sleep_ms(10 + step % 7);
        pwrwrap_region_end(regions[step % 3]);
        MPI_Barrier(MPI_COMM_SELF);
        for (int call = 0; call < more_calls; call += 2) {
            MPI_Barrier(MPI_COMM_SELF);
            MPI_Bcast(&call, 1, MPI_INT, 0, MPI_COMM_SELF);
        }
    }
    return peak_memory_kb();
}

static double work_kb(double seconds)
{
    note_start(seconds);
    double end = MPI_Wtime() + seconds;
    for (int goes_on = seconds > 0; goes_on;) {
        pwrwrap_region_begin("work");
        goes_on = compute(seconds, 400000) > 0 && MPI_Wtime() < end;
        pwrwrap_region_end("work");
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    return peak_memory_kb();
}

static double measure(const char *what, double seconds)
{
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (strcmp(what, loops[i].name) == 0)
            return added_ns(&loops[i], MPI_COMM_SELF);
    if (strcmp(what, "pingpong") == 0)
        return pingpong_ns();
    if (strcmp(what, "threads") == 0)
        return threads_ns();
    if (strcmp(what, "phases") == 0)
        return phases_kb(seconds, 0);
    if (strcmp(what, "calling") == 0)
        return phases_kb(seconds, CALLS_OF_A_STEP);
    if (strcmp(what, "steps") == 0)
        return stretch_after(seconds, MPI_COMM_SELF);
    return strcmp(what, "lockstep") == 0 ? stretch_after(seconds, MPI_COMM_WORLD)
                                         : work_kb(seconds);
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "work";
    int provided;
    if (strcmp(what, "threads") == 0)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    prepare_loops();
    double figure = measure(what, argc > 2 ? strtod(argv[2], NULL) : 0);
    if (rank == 0)
        printf("figure %f\n", figure);
    fflush(stdout);
    return MPI_Finalize();
}
