/* A preloaded library that does the least that any sampler of energy must: a thread of the node's
 * first rank wakes as often as pwrwrap's does at first, and reads the files that FLOOR_METERS
 * names, a line each. It looks at no rank, and keeps nothing. */
#include "common/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_METERS = 16, WAIT_MS = 10 };

static void *sample(void *paths)
{
    int fds[MOST_METERS], count = 0;
    for (const char *path; count < MOST_METERS && (path = strsep((char **)&paths, "\n"));)
        fds[count++] = open(path, O_RDONLY | O_CLOEXEC);
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    for (char text[32];; pw_sleep_ms(WAIT_MS))
        for (int i = 0; i < count; i++)
            if (pread(fds[i], text, sizeof text, 0) < 0)
                abort();
}

__attribute__((constructor)) static void start(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK"), *paths = getenv("FLOOR_METERS");
    pthread_t thread;
    if (rank && paths && strcmp(rank, "0") == 0)
        pthread_create(&thread, NULL, sample, strdup(paths));
}
