/* Each call is made from three places. Ranks exchange halos with six neighbours on a grid,
 * transpose among 25 ranks, and end each step in a collective of the world. All take equally long
 * for a step, and go through their phases in order. */
#include "bench/made_up_calls.h"

#include "common/clock.h"
#include "recorder/ranks/snapshot_log.h"

#include <math.h>

enum { PLACES = 3, NEIGHBOURS = 6, ROW_RANKS = 25, SYNCS = 100, LARGEST_CLASS = 14 };

static const double STEP_SECONDS = 0.3, IO_SHARE = 0.05;

static const struct pw_phase *phase_at(const struct pw_rank *rank, guint index)
{
    return PW_ROW(struct pw_phase, rank->phases, index % rank->phases->len);
}

static int neighbour_of(int rank, int ranks, int which)
{
    static const int steps[NEIGHBOURS] = {1, -1, ROW_RANKS, -ROW_RANKS, 1000, -1000};
    return ((rank + steps[which]) % ranks + ranks) % ranks;
}

static int row_group_of(int rank)
{
    return PW_WORLD_GROUP + 1 + rank / ROW_RANKS;
}

/* Returns whom a snapshot shows it to deal with. */
static struct pw_call_partners add_partners(struct pw_rank *rank, int ranks,
                                            const struct pw_phase *phase)
{
    int64_t calls = phase->calls, bytes = calls << (LARGEST_CLASS - 1);
    if (strcmp(phase->call, "MPI_Waitall") == 0) {
        struct pw_call_partners call = {0, 0, -1, (1 << NEIGHBOURS) - 1, (1 << NEIGHBOURS) - 1};
        for (int i = 0; i < NEIGHBOURS; i++) {
            call.ranks[i] = neighbour_of(rank->rank, ranks, i);
            PW_APPEND(rank->partners, struct pw_partner, PW_SENT_TO, call.ranks[i], 1, 1, calls,
                      bytes);
        }
        return call;
    }
    bool is_in_row = strcmp(phase->call, "MPI_Alltoall") == 0;
    int first = is_in_row ? rank->rank - rank->rank % ROW_RANKS : 0;
    int count = is_in_row ? MIN(ROW_RANKS, ranks - first) : ranks;
    PW_APPEND(rank->partners, struct pw_partner, PW_COLLECTIVE_TO, first, 1, count, calls * count,
              bytes * count);
    return (struct pw_call_partners){PW_COLLECTIVE,
                                     is_in_row ? row_group_of(rank->rank) : PW_WORLD_GROUP, -1};
}

static void add_sites(struct pw_rank *rank, int index)
{
    const struct pw_phase *phase = phase_at(rank, (guint)index);
    for (int place = 0; place < PLACES; place++) {
        int site = (int)rank->sites->len;
        int64_t calls = (phase->calls + place) / PLACES;
        PW_APPEND(rank->sites, struct pw_rank_site, index, phase->call, 0, 0x1000 + 0x40 * site,
                  calls, phase->seconds / PLACES);
        for (int size_class = LARGEST_CLASS - 1; size_class <= LARGEST_CLASS; size_class++)
            PW_APPEND(rank->site_sizes, struct pw_site_size, site, size_class, true, calls,
                      calls << (size_class - 1), calls << (size_class - 1));
    }
}

static void add_io(struct pw_rank *rank)
{
    const struct pw_phase *phase = phase_at(rank, 0);
    double seconds = IO_SHARE * phase->seconds;
    PW_APPEND(rank->io, struct pw_io, 0, PW_FILE_IO_KIND, "read", 0, 0x8000, phase->calls,
              phase->calls << 16, 0, seconds, seconds);
    PW_APPEND(rank->io, struct pw_io, 0, PW_FILE_IO_KIND, "write", 0, 0x8040, phase->calls, 0,
              phase->calls << 20, seconds, seconds);
}

/* Each phase gets an activity for each place, that of its own call or of the next. */
static void add_calls(struct pw_rank *rank, int ranks)
{
    GArray *activities = rank->snapshots.activities;
    for (int index = 0; index < (int)rank->phases->len; index++) {
        const struct pw_phase *phase = phase_at(rank, (guint)index);
        if (!*phase->call)
            continue;
        int first_site = (int)rank->sites->len;
        struct pw_call_partners call = add_partners(rank, ranks, phase);
        add_sites(rank, index);
        while ((int)activities->len < (index + 1) * PLACES) {
            int own = (int)activities->len / PLACES, place = (int)activities->len % PLACES;
            call.flags |= own == index ? PW_IN_CALL : 0;
            PW_APPEND(activities, struct pw_activity, own, -1, first_site + place, call);
        }
    }
}

static struct pw_snapshot snapshot_at(const struct pw_rank *rank, double seconds)
{
    int step = (int)(seconds / STEP_SECONDS);
    double scale = STEP_SECONDS / pw_seconds(rank->end_ns), since = seconds - step * STEP_SECONDS;
    guint index = 0;
    for (; index + 1 < rank->phases->len && since > scale * phase_at(rank, index)->seconds; index++)
        since -= scale * phase_at(rank, index)->seconds;
    return (struct pw_snapshot){(int)index * PLACES + step % PLACES, step, (float)fmax(since, 0),
                                (float)fmax(scale * phase_at(rank, index)->seconds - since, 0)};
}

static void add_snapshots(struct pw_rank *rank, const struct pw_record *record)
{
    struct pw_snapshots *snapshots = &rank->snapshots;
    int64_t start_ns = record->node.started_unix_ns / PW_NS_PER_S * PW_NS_PER_S;
    int level = PW_LOWEST_LEVEL;
    while (rank->end_ns >> level >=
           pw_snapshot_capacity(record->node.local_rank_count, record->run.ranks))
        level++;
    snapshots->strata = (struct pw_strata){level, pw_next_stratum(level, start_ns)};
    for (int64_t stratum = snapshots->strata.first;; stratum++) {
        int64_t ns = pw_instant_ns(level, stratum) - start_ns;
        if (ns >= rank->end_ns)
            break;
        struct pw_snapshot snapshot = snapshot_at(rank, pw_seconds(ns));
        g_array_append_val(snapshots->rows, snapshot);
    }
    for (int step = 1; step <= SYNCS && step * STEP_SECONDS < pw_seconds(rank->end_ns); step++) {
        int64_t end_ns =
            start_ns + llround(step * STEP_SECONDS * 1e9) + rank->rank % 50 * INT64_C(100);
        PW_APPEND(snapshots->syncs, struct pw_sync, step, end_ns - 20000, end_ns);
    }
    PW_APPEND(snapshots->groups, struct pw_group_id, row_group_of(rank->rank));
}

void pw_make_up_calls(struct pw_rank *rank, const struct pw_record *record)
{
    struct pw_snapshots *snapshots = &rank->snapshots;
    GArray *tables[] = {rank->site_modules, rank->sites,      rank->site_sizes,
                        rank->partners,     rank->io,         snapshots->activities,
                        snapshots->rows,    snapshots->syncs, snapshots->groups};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_set_size(tables[i], 0);
    PW_APPEND(rank->site_modules, struct pw_site_module, "/simulated/dynamics", "");
    add_calls(rank, record->run.ranks);
    add_io(rank);
    add_snapshots(rank, record);
}
