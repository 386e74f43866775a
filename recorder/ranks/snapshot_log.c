#include "recorder/ranks/snapshot_log.h"

#include "common/clock.h"
#include "common/hot.h"

/* Snapshots of 16 bytes: 2 MB in a recorder, and 40 MB in a merge. */
enum { LEAST_OF_RANK = 64, MOST_OF_NODE = 128 << 10, MOST_OF_JOB = 2560 << 10 };
/* Few ranks start with a snapshot every millisecond. More share 2,000 a second, until each has one
 * every 67 ms. More would be dropped a few seconds later, and meanwhile cost more than samples. */
enum { FEW_RANKS = 4, SHARING_RANKS = 2, HIGHEST_FIRST_LEVEL = 26 };
enum { FIRST_SLOTS = 32, REMEMBERED = 32 };
enum { MOST_SYNCS = 128 };

/* A note lies ahead of the recorder if the clock has since been set back. */
#define MOST_AHEAD_NS (10 * PW_NS_PER_S)

/* What a drain has looked up, since most notes repeat earlier ones. Activities are plus 1. */
struct remembered {
    struct outside {
        uint16_t cell, io;
        int activity;
    } outside[REMEMBERED];     /* by cell and I/O */
    int with_call[REMEMBERED]; /* by an activity outside MPI: what its next call last made of it */
};

struct drain {
    struct pw_snapshot_log *log;
    struct pw_page_reader *reader;
    struct pw_snapshots *snapshots;
    guint capacity;
    int64_t unix_ns;
    struct remembered *remembered;
};

guint pw_snapshot_capacity(int local_ranks, int job_ranks)
{
    guint capacity = PW_MOST_SNAPSHOTS;
    while (capacity > LEAST_OF_RANK && ((int64_t)capacity * local_ranks > MOST_OF_NODE ||
                                        (int64_t)capacity * job_ranks > MOST_OF_JOB))
        capacity /= 2;
    return capacity;
}

/* An instant takes a hash for each level, and all ranks ask for the same ones many times. The
 * recorder's lock guards the table. */
static inline int64_t instant_of(int level, int64_t stratum)
{
    static struct instant {
        int64_t ns;
        int level;
    } latest[512]; /* those between two saves */
    struct instant *known = &latest[(uint64_t)stratum % G_N_ELEMENTS(latest)];
    if (known->level != level || known->ns >> level != stratum)
        *known = (struct instant){pw_instant_ns(level, stratum), level};
    return known->ns;
}

static inline int64_t next_stratum(int level, int64_t unix_ns)
{
    int64_t stratum = unix_ns >> level;
    return stratum + (instant_of(level, stratum) < unix_ns);
}

static uint16_t *slot_of(const struct drain *drain, const struct pw_activity *activity)
{
    const struct pw_call_partners *call = &activity->call;
    uint64_t at = (uint64_t)activity->phase << 40 ^ (uint64_t)activity->io << 20 ^
                  (uint64_t)activity->site ^ (uint64_t)call->flags << 60;
    for (int i = 0; (call->sources | call->destinations) && i < PW_NOTED_PARTNERS; i++)
        at = 31 * at + (uint64_t)call->ranks[i];
    for (at = pw_hash_number(at + (uint64_t)call->group + (uint64_t)call->root);; at++) {
        uint16_t *slot = &drain->log->slots[at & (drain->log->slot_count - 1)];
        if (!*slot || memcmp(PW_ROW(struct pw_activity, drain->snapshots->activities, *slot - 1),
                             activity, sizeof *activity) == 0)
            return slot;
    }
}

/* Most ranks have few activities, and a small table is a small part of the cache. */
static void grow_slots(const struct drain *drain)
{
    const GArray *activities = drain->snapshots->activities;
    g_free(drain->log->slots);
    drain->log->slot_count = MAX(2 * drain->log->slot_count, FIRST_SLOTS);
    drain->log->slots = g_new0(uint16_t, drain->log->slot_count);
    for (guint i = 0; i < activities->len; i++)
        *slot_of(drain, PW_ROW(struct pw_activity, activities, i)) = (uint16_t)(i + 1);
}

static int find_or_add(const struct drain *drain, const struct pw_activity *activity, guint limit)
{
    GArray *activities = drain->snapshots->activities;
    if (2 * activities->len >= drain->log->slot_count)
        grow_slots(drain);
    uint16_t *slot = slot_of(drain, activity);
    if (!*slot && activities->len < limit)
        *slot = (uint16_t)g_array_append_vals(activities, activity, 1)->len;
    return *slot - 1;
}

/* A rank with ever new partners has the last quarter of the room for activities without them. */
static int activity_row(const struct drain *drain, struct pw_activity activity)
{
    guint limit = drain->capacity / 2;
    int row = find_or_add(drain, &activity, limit - limit / 4);
    if (row >= 0)
        return row;
    if (activity.call.sources | activity.call.destinations)
        activity.call.flags |= PW_MORE_PARTNERS;
    activity.call = (struct pw_call_partners){activity.call.flags, activity.call.group, -1};
    return find_or_add(drain, &activity, limit);
}

static void drop_unused_activities(const struct drain *drain)
{
    struct pw_snapshots *snapshots = drain->snapshots;
    g_autoptr(GArray) old = g_array_append_vals(
        PW_ARRAY_OF(struct pw_activity), snapshots->activities->data, snapshots->activities->len);
    g_array_set_size(snapshots->activities, 0);
    drain->log->slot_count = 0;
    PW_EACH (struct pw_snapshot, snapshot, snapshots->rows)
        if (snapshot->activity >= 0)
            snapshot->activity =
                find_or_add(drain, PW_ROW(struct pw_activity, old, snapshot->activity), old->len);
}

static int first_level(int local_ranks)
{
    int level = PW_LOWEST_LEVEL;
    while (local_ranks > FEW_RANKS && level < HIGHEST_FIRST_LEVEL &&
           local_ranks > SHARING_RANKS << (level - PW_LOWEST_LEVEL))
        level++;
    return level;
}

static void make_room(const struct drain *drain, int local_ranks)
{
    struct pw_snapshots *snapshots = drain->snapshots;
    struct pw_strata *strata = &snapshots->strata;
    int64_t span_ns = drain->unix_ns - drain->log->start_unix_ns;
    int level = MAX(strata->level, first_level(local_ranks));
    while (level < PW_HIGHEST_LEVEL && (span_ns >> level) + 2 > drain->capacity)
        level++;
    if (snapshots->rows->len == 0)
        *strata = (struct pw_strata){level, drain->log->start_unix_ns >> level};
    if (strata->level == level)
        return;
    while (strata->level < level)
        g_array_set_size(snapshots->rows, pw_thin_snapshots((void *)snapshots->rows->data,
                                                            snapshots->rows->len, strata));
    drop_unused_activities(drain);
    snapshots->saved_rows = 0;
}

static float seconds_between(int64_t start_ns, int64_t end_ns)
{
    return (float)pw_seconds(MAX(end_ns - start_ns, 0));
}

/* The activity in row `outside`, with the call that has ended it. */
static int add_next_call(const struct drain *drain, int outside, int site,
                         const struct pw_call_partners *call)
{
    const struct pw_activity *all = PW_ROW(struct pw_activity, drain->snapshots->activities, 0);
    int *known = &drain->remembered->with_call[outside % REMEMBERED];
    const struct pw_activity *own = &all[outside], *last = *known ? &all[*known - 1] : NULL;
    if (!last || last->phase != own->phase || last->io != own->io || last->site != site ||
        memcmp(&last->call, call, sizeof *call) != 0)
        *known = 1 + activity_row(drain, (struct pw_activity){own->phase, own->io, site, *call});
    return *known ? *known - 1 : outside;
}

/* The rank has come back to MPI. */
static void end_time_outside(const struct drain *drain, const struct pw_wait_note *note)
{
    struct pw_snapshots *snapshots = drain->snapshots;
    struct pw_strata strata = snapshots->strata;
    int64_t first = next_stratum(strata.level, drain->log->awaited_unix_ns) - strata.first;
    int site = pw_site_reader_row(drain->reader->sites, note->site);
    struct pw_call_partners call = note->call;
    call.flags &= ~PW_IN_CALL;
    for (int64_t row = MAX(first, 0); row < snapshots->rows->len; row++) {
        struct pw_snapshot *snapshot = PW_ROW(struct pw_snapshot, snapshots->rows, row);
        if (snapshot->activity < 0)
            continue;
        snapshots->saved_rows = MIN(snapshots->saved_rows, (guint)row);
        snapshot->activity = add_next_call(drain, snapshot->activity, site, &call);
        snapshot->until_seconds =
            seconds_between(instant_of(strata.level, strata.first + row), note->since_ns);
    }
    drain->log->awaited_unix_ns = 0;
}

static int find_activity(const struct drain *drain, const struct pw_wait_note *note)
{
    struct pw_page_reader *reader = drain->reader;
    bool is_call = note->call.flags & PW_IN_CALL;
    return activity_row(
        drain, (struct pw_activity){pw_page_reader_attributed_phase(reader, note->cell),
                                    note->io ? pw_io_reader_row(&reader->io, note->io - 1U) : -1,
                                    is_call ? pw_site_reader_row(reader->sites, note->site) : -1,
                                    is_call ? note->call : (struct pw_call_partners){0}});
}

static int activity_of(const struct drain *drain, const struct pw_wait_note *note)
{
    if (note->call.flags & PW_IN_CALL)
        return find_activity(drain, note);
    struct outside *known = &drain->remembered->outside[(note->cell + 11U * note->io) % REMEMBERED];
    if (!known->activity || known->cell != note->cell || known->io != note->io)
        *known = (struct outside){note->cell, note->io, 1 + find_activity(drain, note)};
    return known->activity - 1;
}

static void add_snapshots(const struct drain *drain, const struct pw_wait_note *note)
{
    GArray *rows = drain->snapshots->rows;
    struct pw_strata strata = drain->snapshots->strata;
    int64_t stratum = MAX(next_stratum(strata.level, note->start_ns), strata.first + rows->len);
    int64_t end = next_stratum(strata.level, note->end_ns);
    if (stratum >= end)
        return;
    int activity = activity_of(drain, note);
    if (!(note->call.flags & PW_IN_CALL) && !drain->log->awaited_unix_ns)
        drain->log->awaited_unix_ns = instant_of(strata.level, stratum);
    while (strata.first + rows->len < stratum)
        PW_APPEND(rows, struct pw_snapshot, PW_UNKNOWN_ACTIVITY);
    for (; stratum < end; stratum++) {
        int64_t instant_ns = instant_of(strata.level, stratum);
        PW_APPEND(rows, struct pw_snapshot, activity, (int32_t)note->syncs,
                  seconds_between(MIN(note->since_ns, note->start_ns), instant_ns),
                  seconds_between(instant_ns, note->end_ns));
    }
}

/* The application can overwrite a note, so its times are kept within the run. */
static void add_note(const struct drain *drain, struct pw_wait_note note)
{
    int64_t start_ns = drain->log->start_unix_ns, end_ns = MAX(drain->unix_ns, start_ns);
    note.start_ns = CLAMP(note.start_ns, start_ns, end_ns);
    note.since_ns = CLAMP(note.since_ns, start_ns, end_ns);
    note.end_ns = CLAMP(note.end_ns, start_ns, end_ns);
    if (note.call.flags & PW_IN_CALL && drain->log->awaited_unix_ns)
        end_time_outside(drain, &note);
    add_snapshots(drain, &note);
    if (note.compares_clocks && drain->snapshots->syncs->len < MOST_SYNCS)
        PW_APPEND(drain->snapshots->syncs, struct pw_sync, note.syncs, note.since_ns, note.end_ns);
}

void pw_snapshot_log_drain(struct pw_snapshot_log *log, struct pw_page_reader *reader,
                           const struct pw_recording *recording, const struct pw_moment *now)
{
    struct pw_wait_notes *notes = &((struct pw_page *)reader->page)->waits;
    int local_ranks = (int)recording->local_ranks->len;
    uint64_t count = notes->count, first = notes->first, read = notes->read_count;
    struct drain drain = {log,
                          reader,
                          &reader->index->rank->snapshots,
                          pw_snapshot_capacity(local_ranks, recording->record->run.ranks),
                          pw_clock_ns(CLOCK_REALTIME),
                          &(struct remembered){.with_call = {0}}};
    if (!log->start_unix_ns)
        log->start_unix_ns = drain.unix_ns;
    if (count > read && count - 1 - first < PW_MAX_NOTES) {
        int64_t last_ns = notes->notes[count - 1 - first].end_ns;
        drain.unix_ns = CLAMP(last_ns, drain.unix_ns, drain.unix_ns + MOST_AHEAD_NS);
    }
    make_room(&drain, local_ranks);
    uint64_t end = MIN(count - MIN(first, count), PW_MAX_NOTES);
    uint64_t start = MIN(read - MIN(first, read), end);
    pw_load_lines(notes->notes + start, (end - start) * sizeof *notes->notes);
    for (uint64_t at = start; at < end; at++)
        add_note(&drain, notes->notes[at]);
    notes->read_count = count;
    notes->level = (uint32_t)drain.snapshots->strata.level;
    notes->ticks_per_ns = 1e-9 / now->seconds_per_tick;

    GArray *groups = drain.snapshots->groups;
    uint32_t group_count = notes->group_count;
    while (groups->len < MIN(group_count, PW_MAX_GROUPS))
        PW_APPEND(groups, struct pw_group_id, notes->groups[groups->len]);
}
