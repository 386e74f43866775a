/* Declares work in the way that its argument names. */
#include <math.h>
#include <pthread.h>
#include <pwrwrap.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void nested(void)
{
    pwrwrap_work("step", 1);
    pwrwrap_region_begin("outer");
    pwrwrap_work("step", 2);
    pwrwrap_region_begin("inner");
    for (int i = 0; i < 1000; i++)
        pwrwrap_work("ns", 0.25);
    pwrwrap_work("step", 4);
    usleep(20000);
    pwrwrap_region_end("inner");
    pwrwrap_pause();
    pwrwrap_work("step", 8);
    pwrwrap_resume();
    pwrwrap_region_end("outer");
}

static void *count_cells(void *unused)
{
    for (int i = 0; i < 2000; i++)
        pwrwrap_work("cell", 1);
    return unused;
}

static void threads(void)
{
    pthread_t team[100];
    pwrwrap_region_begin("team");
    for (int i = 0; i < 100; i++)
        pthread_create(&team[i], NULL, count_cells, NULL);
    for (int i = 0; i < 100; i++)
        pthread_join(team[i], NULL);
    pwrwrap_region_end("team");
}

static void forked(void)
{
    pwrwrap_work("cell", 5);
    for (int i = 0; i < 3; i++)
        if (fork() == 0) {
            count_cells(NULL);
            return;
        }
    while (wait(NULL) > 0)
        continue;
}

static void mistaken(void)
{
    char name[100];
    pwrwrap_work(NULL, 1);
    pwrwrap_work("", 1);
    pwrwrap_work("0", -1);
    pwrwrap_work("0", NAN);
    pwrwrap_work("0", INFINITY);
    snprintf(name, sizeof name, "%064d", 0);
    pwrwrap_work(name, 1);
    for (int unit = 0; unit < 70; unit++) {
        snprintf(name, sizeof name, "%d", unit);
        pwrwrap_work(name, 1);
    }
}

static void crowded(void)
{
    char region[16], unit[16];
    for (int i = 0; i < 300; i++) {
        snprintf(region, sizeof region, "%d", i);
        pwrwrap_region_begin(region);
        for (int j = 0; j < 64; j++) {
            snprintf(unit, sizeof unit, "%d", j);
            pwrwrap_work(unit, 1);
        }
        pwrwrap_region_end(region);
    }
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"nested", nested},
                {"threads", threads},
                {"forked", forked},
                {"mistaken", mistaken},
                {"crowded", crowded}};
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    return 0;
}
