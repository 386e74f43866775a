#include "recorder/track.h"

#include "common/clock.h"

#include <math.h>

enum {
    WIDTH = PW_RANK_EVENTS + PW_MAX_EVENTS,
    TRACED_CALLS_PER_SECOND = 200000, /* for the node */
};

struct pw_track {
    struct pw_member *member;
    int socket;
    bool started;

    /* As of the last sample. */
    int64_t sampled_ns, cpu_ns;
    double counts[PW_MAX_EVENTS];
    bool counts_behind[PW_MAX_EVENTS];
    enum pw_stage stage;
    unsigned view_count;
    struct pw_cursor cursor;
    double unmarked_seconds; /* negative while marked time is ahead of the clock */
    GArray *unseen;          /* time that the meter had yet to show */

    GArray *times, *stays, *scratch;
    GArray *window_times;
    double window_values[WIDTH], window_seconds;
};

static bool is_home(const struct pw_track *track)
{
    return track->socket == track->member->home;
}

struct pw_track *pw_track_create(struct pw_member *member, int socket)
{
    struct pw_track *track = g_new0(struct pw_track, 1);
    track->member = member;
    track->socket = socket;
    track->started = is_home(track);
    track->sampled_ns = member->rank->start_ns;
    track->cursor.cell_ticks = PW_ARRAY_OF(int64_t);
    track->unseen = PW_ARRAY_OF(struct pw_time);
    track->times = PW_ARRAY_OF(struct pw_time);
    track->scratch = PW_ARRAY_OF(struct pw_time);
    track->window_times = PW_ARRAY_OF(struct pw_time);
    track->stays = PW_ARRAY_OF(struct pw_stay);
    return track;
}

static void add_scaled(GArray *to, const GArray *from, double factor)
{
    PW_EACH (const struct pw_time, time, from)
        PW_APPEND(to, struct pw_time, time->member, time->phase, (float)(time->seconds * factor));
}

/* An interval that holds the start or the end of MPI counts as inside it. */
static int unmarked_phase(struct pw_track *track)
{
    struct pw_member *member = track->member;
    enum pw_stage before = track->stage;
    track->stage = pw_member_stage(member);
    return pw_unmarked_row(&member->index, before == track->stage ? before : PW_IN_MPI,
                           pw_member_is_paused(member));
}

/* Fills track->times, which add up to `seconds`. Returns the unmarked phase. */
static int read_times(struct pw_track *track, const struct pw_moment *now, double seconds)
{
    struct pw_member *member = track->member;
    g_array_set_size(track->times, 0);
    g_array_set_size(track->stays, 0);
    if (track->view_count != member->view_count)
        g_array_set_size(track->cursor.cell_ticks, 0);
    track->view_count = member->view_count;
    if (member->view)
        pw_view_advance(member->view, &track->cursor, now, track->times, track->stays);

    int unmarked = unmarked_phase(track);
    track->unmarked_seconds += seconds;
    PW_EACH (const struct pw_time, time, track->times)
        track->unmarked_seconds -= time->seconds;
    if (track->unmarked_seconds > 0)
        PW_APPEND(track->times, struct pw_time, member->rank->member, unmarked,
                  (float)track->unmarked_seconds);
    track->unmarked_seconds = CLAMP(track->unmarked_seconds, -1, 0);
    return unmarked;
}

/* gains are the steps of the totals; in `exact`, those that belong partly to another interval are
 * NaN. */
static void read_values(struct pw_track *track, double gains[WIDTH], double exact[WIDTH])
{
    const struct pw_member *member = track->member;
    exact[PW_RANK_CPU_S] = gains[PW_RANK_CPU_S] = pw_seconds(member->cpu_ns - track->cpu_ns);
    track->cpu_ns = member->cpu_ns;
    for (size_t i = 0; i < member->perf.count; i++) {
        const struct pw_scaled_count *count = &member->perf.events[i].count;
        gains[PW_RANK_EVENTS + i] = count->total - track->counts[i];
        exact[PW_RANK_EVENTS + i] =
            count->behind || track->counts_behind[i] ? NAN : gains[PW_RANK_EVENTS + i];
        track->counts[i] = count->total;
        track->counts_behind[i] = count->behind;
    }
}

static void keep_totals(struct pw_track *track, const struct pw_moment *now, int64_t start_ns,
                        const double *values)
{
    struct pw_member *member = track->member;
    PW_EACH (const struct pw_time, time, track->times)
        PW_ROW(struct pw_phase, member->rank->phases, time->phase)->seconds += time->seconds;

    g_array_set_size(track->scratch, 0);
    add_scaled(track->scratch, track->times, 1);
    pw_times_condense(track->scratch, PW_PHASES_PER_RANK_INTERVAL);
    struct pw_row row = {start_ns, track->sampled_ns, values, (void *)track->scratch->data,
                         track->scratch->len};
    pw_reservoir_add(&member->rank->intervals, &row, &pw_rank_reservoir_limits);

    if (member->view)
        pw_call_graph_drain(&member->graph, member->view->page, now,
                            (double)TRACED_CALLS_PER_SECOND / member->recorder->members->len);
}

/* The meter's reading is up to update_seconds old, all ages alike. This is how much of the last
 * age_seconds it has, on average, yet to show. */
static double unseen_of_last(double age_seconds, double update_seconds)
{
    double age = MIN(age_seconds, update_seconds);
    return age - age * age / (2 * update_seconds);
}

/* What the latest stays do not cover is taken to be the interval's mix. */
static void find_unseen(struct pw_track *track, int unmarked, double seconds, double update_seconds)
{
    double left = update_seconds / 2;
    g_array_set_size(track->unseen, 0);
    if (left <= 0 || track->member->ended)
        return;
    PW_EACH (const struct pw_stay, stay, track->stays) {
        double unseen = stay->weight * (unseen_of_last(stay->start_age_seconds, update_seconds) -
                                        unseen_of_last(stay->end_age_seconds, update_seconds));
        if (unseen > 0)
            PW_APPEND(track->unseen, struct pw_time, track->member->rank->member,
                      stay->phase < 0 ? unmarked : stay->phase, (float)unseen);
        left -= unseen;
    }
    add_scaled(track->unseen, track->times, left / seconds);
}

static void add_times_as_metered(struct pw_track *track, int unmarked, double seconds,
                                 double update_seconds, GArray *times)
{
    const struct pw_rank *rank = track->member->rank;
    double share = track->member->placement.shares[track->socket];
    g_array_set_size(track->scratch, 0);
    add_scaled(track->scratch, track->times, share);
    add_scaled(track->scratch, track->unseen, share);
    find_unseen(track, unmarked, seconds, update_seconds);
    add_scaled(track->scratch, track->unseen, -share);
    pw_times_condense(track->scratch, SIZE_MAX);
    PW_EACH (const struct pw_time, time, track->scratch)
        if (time->seconds > 0)
            PW_APPEND(times, struct pw_time, rank->member,
                      PW_ROW(struct pw_phase, rank->phases, time->phase)->key, time->seconds);
}

static void add_values(struct pw_track *track, const double *gains, const double *exact,
                       struct pw_interval *interval)
{
    double share = track->member->placement.shares[track->socket];
    if (share == 0)
        return;
    for (int column = 0; column < WIDTH; column++)
        track->window_values[column] += share * gains[column];
    for (int event = 0; event < PW_MAX_EVENTS; event++)
        interval->counts[event] += share * exact[PW_RANK_EVENTS + event];
    interval->cpu_seconds += share * gains[PW_RANK_CPU_S];
    PW_APPEND(interval->times, struct pw_time, track->member->rank->member, PW_CPU_TIME,
              (float)(share * gains[PW_RANK_CPU_S]));
    add_scaled(track->window_times, track->times, share);
}

void pw_track_sample(struct pw_track *track, const struct pw_moment *now, double update_seconds,
                     struct pw_interval *interval)
{
    double gains[WIDTH] = {0}, exact[WIDTH] = {0};
    int64_t start_ns = track->sampled_ns;
    pw_member_measure(track->member, now);
    if (track->member->rank->end_ns <= start_ns)
        return;
    track->sampled_ns = track->member->rank->end_ns;
    double seconds = pw_seconds(track->sampled_ns - start_ns);
    int unmarked = read_times(track, now, seconds);
    read_values(track, gains, exact);
    if (!track->started) { /* all of that happened before the rank came to this socket */
        track->started = true;
        return;
    }
    if (is_home(track))
        keep_totals(track, now, start_ns, exact);
    add_times_as_metered(track, unmarked, seconds, update_seconds, interval->times);
    add_values(track, gains, exact, interval);
    track->window_seconds += seconds;
    if (is_home(track))
        pw_member_follow_window(track->member, now);
}

double pw_track_bound_seconds(const struct pw_track *track)
{
    const struct pw_member *member = track->member;
    return track->window_times->len > 0 &&
                   pw_topology_is_bound(&member->recorder->topology, member->placement.affinity)
               ? track->window_seconds
               : 0;
}

void pw_track_close_window(struct pw_track *track, int64_t start_ns, int64_t end_ns,
                           double held_seconds)
{
    track->window_values[PW_RANK_HELD_S] = held_seconds;
    struct pw_row row = {start_ns, end_ns, track->window_values, (void *)track->window_times->data,
                         track->window_times->len};
    if (row.time_count > 0)
        pw_timeline_add(pw_rank_timeline(track->member->rank, track->socket), &row,
                        &pw_rank_timeline_limits);
    g_array_set_size(track->window_times, 0);
    memset(track->window_values, 0, sizeof track->window_values);
    track->window_seconds = 0;
}
