/* pwrwrap.h - named regions for the pwrwrap profiler, and an energy meter that works without it.
 * Link with -lpwrwrap. */
#ifndef PWRWRAP_H
#define PWRWRAP_H

#ifdef __cplusplus
extern "C" {
#endif

/* Regions name the parts of a program, so that pwrwrap reports the energy of each.
 *
 * Run without pwrwrap, these functions do nothing. They always return 0: a mistake in their use
 * gives a warning in the report and never changes what the program does. They are thread-safe but
 * not async-signal-safe. See pwrwrap_region_begin(3). */

/* Regions nest, and each thread has its own stack of them. The name is copied. */
int pwrwrap_region_begin(const char *name);
int pwrwrap_region_end(const char *name);

/* Until resumed, the whole rank is in the region "(paused)". The same as MPI_Pcontrol(0), (1). */
int pwrwrap_pause(void);
int pwrwrap_resume(void);

/* Adds to the work done, for the energy of each unit: in the job, and in the open regions. The
 * amounts of all threads and ranks add up. The units "flop" and "byte" also give a roofline. */
int pwrwrap_work(const char *unit, double amount);

/* A meter gives the node's energy between a start and a stop. It needs neither MPI nor pwrwrap,
 * starts no thread and prints nothing. One thread at a time may use a meter.
 * See pwrwrap_meter_open(3). */
struct pwrwrap_meter;

/* Later versions add flags. */
enum pwrwrap_flag {
    PWRWRAP_IN_TOTAL = 1 << 0,   /* this domain is a part of the total */
    PWRWRAP_ESTIMATED = 1 << 1,  /* from this process's CPU time, as no sensor is readable */
    PWRWRAP_INTEGRATED = 1 << 2, /* from readings of power, not of energy */
    PWRWRAP_TOO_SHORT = 1 << 3,  /* the sensor updated fewer than 10 times in the span */
    PWRWRAP_TOO_LONG = 1 << 4,   /* between two readings, a wrap or a change could go unseen */
    PWRWRAP_GAP = 1 << 5         /* a part of the span is missing */
};

/* The library owns these two structures, and later versions append to them. So keep pointers to
 * them, and never rely on their size. */
struct pwrwrap_value {
    const char *name;   /* "package-0", "instructions", "gpu-0-compute" */
    const char *kind;   /* "package", "dram", "gpu" ...; "counter" or "uncore"; the engine */
    const char *source; /* "powercap", "perf" ... */
    double value;       /* NaN if nothing of the span could be read */
    unsigned flags;
};

struct pwrwrap_reading {
    double seconds;
    double joules;  /* the sum of the domains that are in the total */
    unsigned flags; /* theirs together, without PWRWRAP_IN_TOTAL */
    /* Each list ends with NULL. */
    const struct pwrwrap_value *const *domains;  /* joules */
    const struct pwrwrap_value *const *counters; /* events of this process, or of a socket */
    const struct pwrwrap_value *const *engines;  /* the mean use of a GPU's engine, 0 to 1 */
    const char *notes; /* a line for each sensor or counter that is unavailable, with the reason */
};

/* events is as for pwrwrap --events; NULL means cycles, instructions and cache misses. On failure
 * it returns NULL and sets errno, and pwrwrap_meter_error tells this thread why. */
struct pwrwrap_meter *pwrwrap_meter_open(const char *events);
const char *pwrwrap_meter_error(void);
void pwrwrap_meter_close(struct pwrwrap_meter *meter);

/* Each start begins a new span. Both return 0, or -1 with errno EINVAL if meter is NULL or, for a
 * stop, not running. */
int pwrwrap_meter_start(struct pwrwrap_meter *meter);
int pwrwrap_meter_stop(struct pwrwrap_meter *meter);

/* The last span or, while the meter runs, the span so far: reading now and then lets a long span
 * see every wrap. Valid until the next read or the close. NULL, with EINVAL, before any start. */
const struct pwrwrap_reading *pwrwrap_meter_read(struct pwrwrap_meter *meter);

#ifdef __cplusplus
}
#endif

#endif
