/* Stacks that are hard to unwind. Each scenario spends its time below a function of its name. */
#include "../scenario.h"
#include "burn.h"

#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* After a call, it keeps that from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static volatile long units = 50000;

static OWN_FUNCTION void leaf(void)
{
    BURN(units);
}

static OWN_FUNCTION void thrice(void)
{
    for (int i = 0; i < 3; i++)
        leaf();
    STAY();
}

static OWN_FUNCTION void once(void)
{
    leaf();
    STAY();
}

static OWN_FUNCTION void two_callers(void)
{
    units = 700;
    for (int i = 0; i < 150; i++) {
        thrice();
        once();
    }
}

static OWN_FUNCTION void realigned(void)
{
    _Alignas(64) volatile char fixed[64], varying[units / 1000];
    fixed[0] = varying[0] = 0;
    leaf();
    STAY();
}

static OWN_FUNCTION void in_libraries(void)
{
    for (double start = seconds_now(); seconds_now() < start + 0.15;)
        units = (long)sin((double)units);
}

static void on_signal(int number)
{
    leaf();
    units += number;
}

static OWN_FUNCTION void signalled(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    STAY();
}

static void *in_thread(void *unused)
{
    leaf();
    return unused;
}

static void hard(void)
{
    pthread_t thread;
    realigned();
    signalled();
    REQUIRE(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    pthread_join(thread, NULL);
    in_libraries();
    STAY();
}

static OWN_FUNCTION void large_frame(void)
{
    volatile char array[200000];
    array[0] = 0;
    thrice();
    array[1] = array[0];
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static OWN_FUNCTION void descend(int depth)
{
    depth > 0 ? descend(depth - 1) : thrice();
    STAY();
}

static void too_deep(void)
{
    descend(300);
}

enum { PAGE = 65536, PAGES = 1000 };

static OWN_FUNCTION void touch_many(volatile char *pages)
{
    for (long i = 0; i < 3L * PAGES; i++)
        pages[i * PAGE] = 1;
}

static OWN_FUNCTION void touch_few(volatile char *pages)
{
    for (long i = 3L * PAGES; i < 4L * PAGES; i++)
        pages[i * PAGE] = 1;
}

static void page_faults(void)
{
    size_t size = 4L * PAGES * PAGE;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    madvise(pages, size, MADV_NOHUGEPAGE);
    touch_many(pages);
    touch_few(pages);
}

static OWN_FUNCTION void wait_for_partner(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    STAY();
}

static OWN_FUNCTION void in_mpi(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        thrice();
    wait_for_partner();
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct scenario table[] = {SCENARIO(two_callers),
                                            SCENARIO(hard),
                                            SCENARIO(large_frame),
                                            SCENARIO(too_deep),
                                            SCENARIO(in_mpi),
                                            SCENARIO(page_faults),
                                            {0}};
    REQUIRE(argc > 1);
    run_scenario(table, argv[1]);
    return 0;
}
