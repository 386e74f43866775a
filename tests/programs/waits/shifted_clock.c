/* Preloaded: the time of day is $CLOCK_SHIFT_MS ahead, as on a node whose clock is off. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT(readability-inconsistent-*) */
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    const char *shift = clock == CLOCK_REALTIME ? getenv("CLOCK_SHIFT_MS") : NULL;
    if (shift && result == 0) {
        long long ns =
            time->tv_sec * 1000000000LL + time->tv_nsec + strtoll(shift, NULL, 10) * 1000000;
        *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    }
    return result;
}
