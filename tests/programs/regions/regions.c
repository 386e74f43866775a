/* Uses regions, well and badly. Needs no MPI. */
#include "../scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <pwrwrap.h>
#include <sys/mman.h>
#include <unistd.h>

static void timed(const char *name, double seconds)
{
    REQUIRE(pwrwrap_region_begin(name) == 0);
    spin(seconds);
    REQUIRE(pwrwrap_region_end(name) == 0);
}

static void nested(void)
{
    double start = seconds_now();
    pwrwrap_region_begin("outer");
    spin(0.1);
    double middle = seconds_now();
    timed("inner", 0.1);
    timed("inner", 0.1);
    pwrwrap_region_end("outer");
    printf("%f %f\n", middle - start, seconds_now() - middle);
    timed("inner", 0);
}

/* As from Fortran, every name comes in the same buffer. */
static const char *name_in_buffer(int number)
{
    static const char names[3][8] = {"step", "step2", "ste"};
    static char buffer[8];
    return memcpy(buffer, names[number % 3], sizeof buffer);
}

static void one_buffer(void)
{
    for (int i = 0; i < 900; i++) {
        pwrwrap_region_begin(name_in_buffer(i / 300));
        timed(name_in_buffer(i / 2), 0);
        pwrwrap_region_end(name_in_buffer(i / 300));
    }
}

static void paused(void)
{
    timed("first", 0.05);
    pwrwrap_resume();
    pwrwrap_region_begin("open");
    pwrwrap_pause();
    timed("hidden", 0.1);
    pwrwrap_resume();
    spin(0.05);
    pwrwrap_region_end("open");
}

static void *work_in_thread(void *name)
{
    for (int i = 0; i < 100; i++)
        timed(name, 0.001);
    return NULL;
}

static void threads(void)
{
    for (int round = 0; round < 2; round++) {
        pthread_t ids[4];
        for (int i = 0; i < 4; i++)
            pthread_create(&ids[i], NULL, work_in_thread, i % 2 ? "odd" : "even");
        for (int i = 0; i < 4; i++)
            pthread_join(ids[i], NULL);
    }
}

static void *visit(void *name)
{
    timed(name, 0);
    return NULL;
}

static void short_threads(void)
{
    for (int i = 0; i < 3000; i++) {
        pthread_t id;
        pthread_create(&id, NULL, visit, "visit");
        pthread_join(id, NULL);
    }
}

static void unbalanced(void)
{
    for (int i = 0; i < 100; i++) {
        pwrwrap_region_begin("A");
        pwrwrap_region_begin("B");
        pwrwrap_region_end("A");
        pwrwrap_region_end("B");
        pwrwrap_region_end("C");
        timed(NULL, 0);
    }
    timed("after", 0);
    pwrwrap_region_begin("left open");
}

static void too_long(void)
{
    char name[300] = "";
    memset(name, 'x', 255);
    timed(name, 0);
    name[255] = 'x';
    timed(name, 0);
}

static void too_deep(void)
{
    for (int i = 0; i < 100; i++)
        pwrwrap_region_begin("level");
    for (int i = 0; i < 100; i++)
        pwrwrap_region_end("level");
    timed("after", 0);
}

static void too_many(void)
{
    char name[32];
    for (int i = 0; i < 100000; i++) {
        snprintf(name, sizeof name, "name %d", i);
        timed(name, 0);
    }
    for (int i = 0; i < 1000000; i++)
        timed("name 0", 0);
}

static void odd_names(void)
{
    const char *names[] = {"a\"b\\c", "x/y", "L\303\266ser", "two\nlines\033[2J", "byte\377"};
    for (int i = 0; i < 5; i++)
        timed(names[i], 0.001);
}

static void page_faults(void)
{
    enum { PAGES = 256 };
    long page_size = sysconf(_SC_PAGESIZE);
    timed("quiet", 0.4);
    pwrwrap_region_begin("touch");
    for (int round = 0; round < 200; round++) {
        char *pages = mmap(NULL, PAGES * page_size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (long page = 0; page < PAGES; page++)
            pages[page * page_size] = 1;
        munmap(pages, PAGES * page_size);
        spin(0.001);
    }
    pwrwrap_region_end("touch");
}

/* Plays the meter too: moves the counter $COUNTER by what it draws while it has a CPU. */
static void draw(void)
{
    const double watts[] = {40, 15};
    double joules[2] = {0};
    const char *path = getenv("COUNTER");
    REQUIRE(path);
    int fd = open(path, O_WRONLY);
    pwrwrap_region_begin("rest"); /* shows that this meter has no static power */
    usleep(500000);
    pwrwrap_region_end("rest");
    clock_t before = clock();
    for (int spell = 0; spell < 400; spell++) {
        pwrwrap_region_begin(spell % 2 ? "cool" : "hot");
        for (double end = seconds_now() + 0.002 + 0.016 * drand48(); seconds_now() < end;) {
            char text[32];
            spin(0.0005);
            clock_t now = clock();
            joules[spell % 2] += watts[spell % 2] * (double)(now - before) / CLOCKS_PER_SEC;
            before = now;
            snprintf(text, sizeof text, "%020.0f", (joules[0] + joules[1]) * 1e6);
            REQUIRE(pwrite(fd, text, 20, 0) == 20);
        }
        pwrwrap_region_end(spell % 2 ? "cool" : "hot");
    }
    printf("%f %f\n", joules[0], joules[1]);
}

static const struct scenario scenarios[] = {SCENARIO(nested),
                                            SCENARIO(paused),
                                            SCENARIO(threads),
                                            SCENARIO(short_threads),
                                            SCENARIO(unbalanced),
                                            SCENARIO(too_long),
                                            SCENARIO(too_deep),
                                            SCENARIO(too_many),
                                            SCENARIO(odd_names),
                                            SCENARIO(page_faults),
                                            SCENARIO(draw),
                                            SCENARIO(one_buffer),
                                            {0}};

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    run_scenario(scenarios, argv[1]);
    return 0;
}
