/* plausibility.h - the one test that every meter's readings pass through, and the list of the
 * stretches that have failed it. docs/reference/sensor-failures.md gives the rules.
 *
 * A meter is held against its own habits: once it has updated regularly, a long standstill or a
 * leap is a fault. So one that is slow or coarse by nature is not accused. */
#pragma once

#include "sensors/energy/channel.h"

#include <stddef.h>

enum pw_stretch_fault {
    PW_STRETCH_NONE,
    PW_STRETCH_LATE,      /* its energy came all at once at the end, so only the timing is lost */
    PW_STRETCH_FROZEN,    /* a counter stood still, and did not catch up */
    PW_STRETCH_STUCK,     /* a reading of power that had been varying stayed exactly the same */
    PW_STRETCH_JUMP,      /* a counter was reset, or rose faster than the device can draw */
    PW_STRETCH_UNREAD,    /* readings failed, hung or were impossible */
    PW_STRETCH_UNWATCHED, /* readings were so far apart that a wrap or a change could go unseen */
};

struct pw_faulty_stretch {
    enum pw_stretch_fault fault;
    int64_t start_ns, end_ns;
    int64_t lost_ns;     /* less than its length if it is late, or stands for several */
    uint64_t counted_uj; /* what the total gained in the lost time */
};

/* One change of the reading. */
struct pw_update {
    int64_t end_ns, span_ns;
    double change; /* microjoules, or microwatts */
};

enum { PW_KEPT_UPDATES = 8, PW_KEPT_STRETCHES = 64 };

struct pw_plausibility {
    int64_t started_ns, moved_ns, good_ns, tried_ns;
    bool is_failing, has_moved, has_fractions;
    bool has_counted;             /* before we looked */
    uint64_t last_uw, unmoved_uj; /* of power: the reading, and its integral since it changed */

    struct pw_update updates[PW_KEPT_UPDATES]; /* the newest first */
    size_t update_count;
    struct pw_update early; /* a standstill from before the meter's habits were known */

    size_t stretch_count;
    struct pw_faulty_stretch stretches[PW_KEPT_STRETCHES];
};

/* What a counter's reading has come to. */
enum pw_count_step {
    PW_STEP_SOUND,
    PW_STEP_REFUSED,  /* it added nothing */
    PW_STEP_RESTORED, /* those refused before were stray readings, and this one makes up for them */
};

/* The first reading is in microwatts, or for a counter in microjoules. */
void pw_plausibility_start(struct pw_plausibility *test, uint64_t first, int64_t now_ns);

/* More than a device of the channel's kind and limit can draw. */
double pw_impossible_watts(const struct pw_channel *channel);

bool pw_is_regular(const struct pw_plausibility *test);

/* For how much more time than has passed a regular counter's next step may account. */
int64_t pw_step_slack_ns(const struct pw_plausibility *test, const struct pw_channel *channel);

/* Call one of these for each reading. They return the fault of a stretch that it has ended. */
void pw_judge_failure(struct pw_plausibility *test, int64_t now_ns);
enum pw_stretch_fault pw_judge_count(struct pw_plausibility *test, const struct pw_channel *channel,
                                     enum pw_count_step step, uint64_t step_uj, int64_t now_ns);
enum pw_stretch_fault pw_judge_power(struct pw_plausibility *test, const struct pw_channel *channel,
                                     uint64_t reading_uw, uint64_t step_uj, int64_t now_ns);

/* The stretch that has not ended by now_ns, if any. It may yet turn out to be merely late. */
struct pw_faulty_stretch pw_open_stretch(const struct pw_plausibility *test,
                                         const struct pw_channel *channel, int64_t now_ns);

/* For a tool that reports as it goes: frozen or stuck at the last reading, or standing still for
 * seconds although what it meters always draws power, whatever its habits. */
bool pw_stands_still(const struct pw_plausibility *test, const struct pw_channel *channel);

const char *pw_stretch_fault_name(enum pw_stretch_fault fault);
