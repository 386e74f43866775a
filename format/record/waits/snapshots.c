#include "format/record/waits/snapshots.h"

#define PW_STRUCT struct pw_io
const struct pw_schema pw_io_schema = PW_SCHEMA(
    PW_FIELD("phase", phase, ""), PW_FIELD("kind", kind, ""), PW_FIELD("call", call, ""),
    PW_FIELD("module", module, ""), PW_FIELD("offset", offset, "B"), PW_FIELD("calls", calls, ""),
    PW_FIELD("bytes_read", bytes_read, "B"), PW_FIELD("bytes_written", bytes_written, "B"),
    PW_FIELD("seconds", seconds, "s"), PW_FIELD("long_seconds", long_seconds, "s"),
    PW_FIELD("thread_seconds", thread_seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_activity
const struct pw_schema pw_activity_schema =
    PW_SCHEMA(PW_FIELD("phase", phase, ""), PW_FIELD("io", io, ""), PW_FIELD("site", site, ""),
              PW_FIELD("flags", call.flags, ""), PW_FIELD("group", call.group, ""),
              PW_FIELD("root", call.root, ""), PW_FIELD("sources", call.sources, ""),
              PW_FIELD("destinations", call.destinations, ""), PW_ARRAY("ranks", call.ranks, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_snapshot
const struct pw_schema pw_snapshot_schema = PW_SCHEMA(
    PW_FIELD("activity", activity, ""), PW_FIELD("syncs", syncs, ""),
    PW_FIELD("since_seconds", since_seconds, "s"), PW_FIELD("until_seconds", until_seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_sync
const struct pw_schema pw_sync_schema =
    PW_SCHEMA(PW_FIELD("number", number, ""), PW_FIELD("start_unix_ns", start_unix_ns, "ns"),
              PW_FIELD("end_unix_ns", end_unix_ns, "ns"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_group_id
const struct pw_schema pw_group_id_schema = PW_SCHEMA(PW_FIELD("id", id, ""));
#undef PW_STRUCT

guint pw_thin_snapshots(struct pw_snapshot *rows, guint count, struct pw_strata *strata)
{
    int64_t old_first = strata->first, old_end = old_first + count;
    guint kept = 0;
    *strata = (struct pw_strata){strata->level + 1, old_first / 2};
    for (int64_t stratum = strata->first; count > 0 && 2 * stratum < old_end; stratum++) {
        int64_t half = pw_chosen_half(strata->level, stratum);
        rows[kept++] = half >= old_first && half < old_end
                           ? rows[half - old_first]
                           : (struct pw_snapshot){PW_UNKNOWN_ACTIVITY};
    }
    return kept;
}

void pw_snapshots_continue(struct pw_snapshots *snapshots, const GArray *earlier_rows,
                           struct pw_strata earlier)
{
    uint64_t count = (uint64_t)snapshots->strata.first - (uint64_t)earlier.first;
    if (earlier.level != snapshots->strata.level || earlier_rows->len == 0 ||
        count > PW_MOST_SNAPSHOTS)
        return;
    g_autoptr(GArray) front = g_array_append_vals(
        PW_ARRAY_OF(struct pw_snapshot), earlier_rows->data, MIN(earlier_rows->len, (guint)count));
    while (front->len < count)
        PW_APPEND(front, struct pw_snapshot, PW_UNKNOWN_ACTIVITY);
    g_array_prepend_vals(snapshots->rows, front->data, front->len);
    snapshots->strata = earlier;
}
