#include "sensors/energy/plausibility.h"

#include "common/clock.h"
#include "common/hot.h"

#include <string.h>
#include <sys/param.h>

/* A standstill counts once it is several times the meter's usual wait, and longer than these. */
#define LATE_NS (250 * PW_NS_PER_MS)
#define FROZEN_IF_PROVEN_NS (500 * PW_NS_PER_MS) /* the next step shows that the energy is gone */
#define FROZEN_NS PW_NS_PER_S
#define FROZEN_EARLY_NS (2 * PW_NS_PER_S)
#define FROZEN_IRREGULAR_NS (30 * PW_NS_PER_S)
#define STUCK_NS (2 * PW_NS_PER_S)
enum { USUAL_WAITS = 4, STUCK_WAITS = 10 };

enum { REGULAR_UPDATES = 3 }; /* after the first, whose wait began before we looked */

#define LEAST_SLACK_NS (50 * PW_NS_PER_MS)
#define HUNG_NS (2 * PW_NS_PER_S)   /* a meter that is polled is read at least every second */
#define UNWATCHED_NS PW_NS_PER_S    /* unless its pace is known */
#define BRIEF_NS (10 * PW_NS_PER_S) /* in which power is not taken to rise by more than: */
static const double BRIEF_RISE = 3;
static const double LEAST_CAUGHT_UP = 0.2; /* of the power before; a device at rest draws more */
static const double MICRO = 1e6;

const char *pw_stretch_fault_name(enum pw_stretch_fault fault)
{
    static const char *const names[] = {"",     "late",   "frozen",   "stuck",
                                        "jump", "unread", "unwatched"};
    return names[fault];
}

PW_HOT double pw_impossible_watts(const struct pw_channel *channel)
{
    /* About twice the largest of each kind. Turbo passes a limit, and a limit can be raised. */
    static const double by_kind[] = {
        [PW_DOMAIN_PACKAGE] = 1500, [PW_DOMAIN_DRAM] = 1500,     [PW_DOMAIN_CORE] = 1500,
        [PW_DOMAIN_UNCORE] = 1500,  [PW_DOMAIN_PLATFORM] = 5000, [PW_DOMAIN_GPU] = 4000,
        [PW_DOMAIN_NODE] = 50000,   [PW_DOMAIN_REST] = 50000};
    bool is_of_all_sockets = channel->kind <= PW_DOMAIN_DRAM && channel->package < 0;
    double watts = by_kind[is_of_all_sockets ? PW_DOMAIN_PLATFORM : channel->kind];
    bool has_limit = channel->kind != PW_DOMAIN_DRAM && channel->limit_watts >= 50;
    return has_limit ? MIN(watts, MAX(4 * channel->limit_watts, 600)) : watts;
}

void pw_plausibility_start(struct pw_plausibility *test, uint64_t first, int64_t now_ns)
{
    *test = (struct pw_plausibility){
        now_ns, now_ns, now_ns, now_ns, .has_counted = first > 0, .last_uw = first};
}

PW_HOT bool pw_is_regular(const struct pw_plausibility *test)
{
    return test->update_count >= REGULAR_UPDATES;
}

static void remember(struct pw_plausibility *test, struct pw_update update)
{
    memmove(test->updates + 1, test->updates, sizeof test->updates - sizeof update);
    test->updates[0] = update;
    test->update_count = MIN(test->update_count + 1, PW_KEPT_UPDATES);
}

static int64_t usual_wait_ns(const struct pw_plausibility *test, const struct pw_channel *channel)
{
    int64_t wait_ns = channel->update_ns;
    for (size_t i = 0; i < test->update_count; i++)
        wait_ns = MAX(wait_ns, test->updates[i].span_ns);
    return wait_ns;
}

static double recent_watts(const struct pw_plausibility *test)
{
    double microjoules = 0, seconds = 0;
    for (size_t i = 0; i < test->update_count; i++) {
        microjoules += test->updates[i].change;
        seconds += pw_seconds(test->updates[i].span_ns);
    }
    return seconds > 0 ? microjoules / MICRO / seconds : 0;
}

/* Stretches that touch become one. So do all that find the list full; late ones get only half. */
static enum pw_stretch_fault add_stretch(struct pw_plausibility *test, enum pw_stretch_fault fault,
                                         int64_t start_ns, int64_t end_ns, double counted_uj)
{
    bool is_late = fault == PW_STRETCH_LATE;
    struct pw_faulty_stretch added = {fault, start_ns, end_ns, is_late ? 0 : end_ns - start_ns,
                                      is_late ? 0 : (uint64_t)counted_uj};
    struct pw_faulty_stretch *last = &test->stretches[MAX(test->stretch_count, 1) - 1];
    if (is_late && test->stretch_count >= PW_KEPT_STRETCHES / 2)
        return fault;
    if (test->stretch_count < PW_KEPT_STRETCHES &&
        (last->fault != fault || last->end_ns != start_ns)) {
        test->stretches[test->stretch_count++] = added;
        return fault;
    }
    last->start_ns = MIN(last->start_ns, start_ns);
    last->end_ns = MAX(last->end_ns, end_ns);
    last->lost_ns += added.lost_ns;
    last->counted_uj += added.counted_uj;
    return fault;
}

void pw_judge_failure(struct pw_plausibility *test, int64_t now_ns)
{
    test->is_failing = true;
    test->tried_ns = now_ns;
}

static void note_good_reading(struct pw_plausibility *test, bool has_moved, int64_t now_ns)
{
    test->is_failing = false;
    test->tried_ns = test->good_ns = now_ns;
    test->moved_ns = has_moved ? now_ns : test->moved_ns;
    test->has_moved |= has_moved;
}

/* Counters. */

static bool is_always_impossible(const struct pw_plausibility *test,
                                 const struct pw_channel *channel)
{
    for (size_t i = 0; i < REGULAR_UPDATES; i++)
        if (test->updates[i].change / MICRO <=
            pw_impossible_watts(channel) * pw_seconds(test->updates[i].span_ns))
            return false;
    return pw_is_regular(test);
}

PW_HOT int64_t pw_step_slack_ns(const struct pw_plausibility *test,
                                const struct pw_channel *channel)
{
    return is_always_impossible(test, channel) ? 1 : usual_wait_ns(test, channel) + LEAST_SLACK_NS;
}

static bool is_long_standstill(const struct pw_plausibility *test, const struct pw_channel *channel,
                               int64_t still_ns, int64_t least_ns)
{
    return !channel->may_rest &&
           still_ns > MAX(least_ns, USUAL_WAITS * usual_wait_ns(test, channel));
}

/* Whether the step is nearer, as a ratio, to the energy of all its span than to that of the part
 * in which the counter was not seen to stand. */
static bool has_caught_up(const struct pw_plausibility *test, const struct pw_channel *channel,
                          struct pw_update update, int64_t still_ns)
{
    double seconds = update.change / MICRO / recent_watts(test), span = pw_seconds(update.span_ns);
    double unseen = pw_seconds(MAX(update.span_ns - still_ns, usual_wait_ns(test, channel)));
    return seconds >= LEAST_CAUGHT_UP * span && seconds * seconds >= unseen * span;
}

static bool could_hide_a_wrap(const struct pw_plausibility *test, const struct pw_channel *channel,
                              struct pw_update update)
{
    bool is_regular = pw_is_regular(test);
    int64_t blind_ns = is_regular ? update.span_ns : update.end_ns - test->good_ns;
    if (!channel->safe_interval_ns || blind_ns <= channel->safe_interval_ns ||
        (!is_regular && blind_ns <= UNWATCHED_NS))
        return false;
    double watts = channel->range_joules / pw_seconds(channel->safe_interval_ns);
    if (is_regular && blind_ns < BRIEF_NS)
        watts = MIN(watts, BRIEF_RISE * recent_watts(test));
    return channel->range_joules == 0 ||
           update.change / MICRO + channel->range_joules <= watts * pw_seconds(blind_ns);
}

static enum pw_stretch_fault fault_of_update(const struct pw_plausibility *test,
                                             const struct pw_channel *channel,
                                             struct pw_update update)
{
    int64_t still_ns = test->tried_ns - test->moved_ns;
    bool is_late = pw_is_regular(test) ? is_long_standstill(test, channel, still_ns, LATE_NS)
                                       : test->is_failing && update.span_ns > LATE_NS;
    if (is_late && pw_is_regular(test) && !has_caught_up(test, channel, update, still_ns)) {
        /* Only a counter that is quick by its own account is held to the shorter time. */
        bool is_quick = usual_wait_ns(test, channel) < LEAST_SLACK_NS;
        if (still_ns <= (is_quick ? FROZEN_IF_PROVEN_NS : FROZEN_NS))
            return PW_STRETCH_NONE;
        return test->is_failing ? PW_STRETCH_UNREAD : PW_STRETCH_FROZEN;
    }
    if (could_hide_a_wrap(test, channel, update))
        return PW_STRETCH_UNWATCHED;
    return is_late ? PW_STRETCH_LATE : PW_STRETCH_NONE;
}

/* A wait that stands out before the meter's habits are known is judged as soon as they are. */
static void learn(struct pw_plausibility *test, const struct pw_channel *channel,
                  struct pw_update update)
{
    struct pw_update *early = &test->early;
    if (!test->has_moved ||
        (!pw_is_regular(test) && update.span_ns > USUAL_WAITS * early->span_ns &&
         is_long_standstill(test, channel, update.span_ns, FROZEN_EARLY_NS))) {
        *early = update;
        test->update_count = 0;
        return;
    }
    remember(test, update);
    if (test->update_count <= REGULAR_UPDATES || !early->span_ns)
        return;
    if (is_long_standstill(test, channel, early->span_ns, FROZEN_EARLY_NS))
        add_stretch(test,
                    has_caught_up(test, channel, *early, early->span_ns) ? PW_STRETCH_LATE
                                                                         : PW_STRETCH_FROZEN,
                    early->end_ns - early->span_ns, early->end_ns, early->change);
    early->span_ns = 0;
}

/* If the steps that were let through were all too steep as well, they go with this one. */
static enum pw_stretch_fault add_jump(struct pw_plausibility *test,
                                      const struct pw_channel *channel, int64_t now_ns)
{
    int64_t start_ns = test->moved_ns;
    double counted_uj = 0;
    if (is_always_impossible(test, channel) && test->updates[0].end_ns == test->moved_ns)
        for (size_t i = 0; i < REGULAR_UPDATES && test->updates[i].end_ns == start_ns; i++) {
            start_ns -= test->updates[i].span_ns;
            counted_uj += test->updates[i].change;
        }
    return add_stretch(test, PW_STRETCH_JUMP, start_ns, now_ns, counted_uj);
}

static enum pw_stretch_fault take_back_jump(struct pw_plausibility *test, int64_t now_ns)
{
    const struct pw_faulty_stretch *last = &test->stretches[MAX(test->stretch_count, 1) - 1];
    if (last->fault != PW_STRETCH_JUMP || test->stretch_count == PW_KEPT_STRETCHES)
        return PW_STRETCH_NONE;
    int64_t start_ns = last->start_ns;
    test->stretches[--test->stretch_count].fault = PW_STRETCH_NONE;
    return add_stretch(test, PW_STRETCH_LATE, start_ns, now_ns, 0);
}

PW_HOT enum pw_stretch_fault pw_judge_count(struct pw_plausibility *test,
                                            const struct pw_channel *channel,
                                            enum pw_count_step step, uint64_t step_uj,
                                            int64_t now_ns)
{
    struct pw_update update = {now_ns, MAX(now_ns - test->moved_ns, 1), (double)step_uj};
    enum pw_stretch_fault fault = PW_STRETCH_NONE;
    if (step == PW_STEP_REFUSED) {
        fault = add_jump(test, channel, now_ns);
    } else if (step == PW_STEP_RESTORED) {
        fault = take_back_jump(test, now_ns);
    } else if (step_uj > 0) {
        fault = fault_of_update(test, channel, update);
        if (fault)
            add_stretch(test, fault, test->moved_ns, now_ns, update.change);
        if (fault <= PW_STRETCH_LATE)
            learn(test, channel, update);
    }
    note_good_reading(test, step != PW_STEP_SOUND || step_uj > 0, now_ns);
    return fault;
}

/* Readings of power. */

/* Steady power is no fault. But noise does not stop, unless it is lost in the rounding to whole
 * watts, or the device has gone to another level, where it may be at rest. */
static bool was_noisy(const struct pw_plausibility *test)
{
    double sum_uw = 0;
    int turns = 0;
    for (size_t i = 1; i < test->update_count; i++) {
        sum_uw += __builtin_fabs(test->updates[i].change);
        turns += (test->updates[i].change > 0) != (test->updates[i - 1].change > 0);
    }
    double mean_uw = sum_uw / (PW_KEPT_UPDATES - 1), offset_uw = 0, least_uw = 0, most_uw = 0;
    for (size_t i = 1; i < test->update_count; i++) {
        offset_uw -= test->updates[i].change;
        least_uw = MIN(least_uw, offset_uw);
        most_uw = MAX(most_uw, offset_uw);
    }
    double last_uw = test->updates[0].change;
    return test->update_count == PW_KEPT_UPDATES && turns >= 2 &&
           (test->has_fractions || mean_uw >= 2 * MICRO) && last_uw >= least_uw - 2 * mean_uw &&
           last_uw <= most_uw + 2 * mean_uw;
}

static bool is_stuck(const struct pw_plausibility *test, const struct pw_channel *channel)
{
    int64_t still_ns = test->good_ns - test->moved_ns;
    return test->last_uw > 0 &&
           still_ns > MAX(STUCK_NS, STUCK_WAITS * usual_wait_ns(test, channel)) && was_noisy(test);
}

enum pw_stretch_fault pw_judge_power(struct pw_plausibility *test, const struct pw_channel *channel,
                                     uint64_t reading_uw, uint64_t step_uj, int64_t now_ns)
{
    int64_t blind_ns = now_ns - test->good_ns;
    bool is_blind = blind_ns > MAX(channel->safe_interval_ns, test->is_failing ? 0 : HUNG_NS);
    bool has_moved = reading_uw != test->last_uw;
    enum pw_stretch_fault fault = PW_STRETCH_NONE;
    if ((has_moved || is_blind) && is_stuck(test, channel))
        fault = add_stretch(test, PW_STRETCH_STUCK, test->moved_ns, test->good_ns,
                            (double)test->unmoved_uj);
    if (is_blind)
        fault = add_stretch(test, test->is_failing ? PW_STRETCH_UNREAD : PW_STRETCH_UNWATCHED,
                            test->good_ns, now_ns, (double)step_uj);
    if (has_moved && !fault)
        remember(test, (struct pw_update){now_ns, now_ns - test->moved_ns,
                                          (double)reading_uw - (double)test->last_uw});
    test->unmoved_uj = has_moved || is_blind ? 0 : test->unmoved_uj + step_uj;
    test->has_fractions |= reading_uw % (uint64_t)MICRO != 0;
    test->last_uw = reading_uw;
    note_good_reading(test, has_moved || is_blind, now_ns);
    return fault;
}

/* Both. */

static enum pw_stretch_fault standing_fault(const struct pw_plausibility *test,
                                            const struct pw_channel *channel)
{
    if (channel->integrated)
        return is_stuck(test, channel) ? PW_STRETCH_STUCK : PW_STRETCH_NONE;
    int64_t least_ns = pw_is_regular(test)
                           ? FROZEN_NS
                           : MAX(FROZEN_IRREGULAR_NS, USUAL_WAITS * test->early.span_ns);
    return test->has_moved &&
                   is_long_standstill(test, channel, test->good_ns - test->moved_ns, least_ns)
               ? PW_STRETCH_FROZEN
               : PW_STRETCH_NONE;
}

/* A counter that has always shown 0 may be of a part that the machine lacks. And a package that
 * counts nothing is estimated as a whole. */
static bool has_always_stood(const struct pw_plausibility *test, const struct pw_channel *channel)
{
    return (channel->kind == PW_DOMAIN_GPU || channel->kind == PW_DOMAIN_DRAM) &&
           !channel->integrated && !test->has_moved && test->has_counted &&
           is_long_standstill(test, channel, test->good_ns - test->moved_ns, FROZEN_EARLY_NS);
}

struct pw_faulty_stretch pw_open_stretch(const struct pw_plausibility *test,
                                         const struct pw_channel *channel, int64_t now_ns)
{
    enum pw_stretch_fault fault =
        has_always_stood(test, channel) ? PW_STRETCH_FROZEN : standing_fault(test, channel);
    int64_t start_ns = fault ? test->moved_ns : test->good_ns;
    if (!fault && (test->is_failing || now_ns - test->good_ns > channel->update_ns + HUNG_NS))
        fault = PW_STRETCH_UNREAD;
    if (!fault || start_ns >= now_ns)
        return (struct pw_faulty_stretch){PW_STRETCH_NONE};
    return (struct pw_faulty_stretch){fault, start_ns, now_ns, now_ns - start_ns,
                                      fault == PW_STRETCH_STUCK ? test->unmoved_uj : 0};
}

bool pw_stands_still(const struct pw_plausibility *test, const struct pw_channel *channel)
{
    bool always_draws = channel->kind == PW_DOMAIN_PACKAGE || channel->kind == PW_DOMAIN_NODE;
    return standing_fault(test, channel) ||
           (always_draws && !channel->integrated && !pw_is_regular(test) &&
            test->good_ns - test->moved_ns > FROZEN_EARLY_NS + 2 * channel->update_ns);
}
