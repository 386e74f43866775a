/* snapshots.h - what a rank was doing at the instants of format/live/wait_notes.h, and its file I/O
 * and sleep. docs/reference/files.md explains each field. */
#pragma once

#include "format/live/wait_notes.h"
#include "format/schema/schema.h"

#include <stdbool.h>

#define PW_FILE_IO_KIND "file-io"
#define PW_SLEEP_KIND "sleep"

/* The calls of one function from one place, in one phase. */
struct pw_io {
    int32_t phase; /* -1 for unmarked time */
    const char *kind, *call;
    int32_t module; /* among those of the sites, or -1 */
    int64_t offset;
    int64_t calls, bytes_read, bytes_written;
    double seconds;
    double long_seconds;   /* the part in calls that were long enough to have blocked */
    double thread_seconds; /* that all threads have spent in the phase; 0 if there is only one */
};

/* A call in progress; or else what the rank is doing, with the call that comes next. */
struct pw_activity {
    int32_t phase, io, site; /* rows, or -1 */
    struct pw_call_partners call;
};

enum { PW_UNKNOWN_ACTIVITY = -1 };
enum { PW_MOST_SNAPSHOTS = 4096 }; /* of a rank */

struct pw_snapshot {
    int32_t activity;
    int32_t syncs;
    float since_seconds, until_seconds; /* to the ends of the call, or of the time outside MPI */
};

/* One of the collectives by which clocks are compared. */
struct pw_sync {
    int64_t number, start_unix_ns, end_unix_ns;
};

struct pw_group_id {
    int32_t id;
};

/* Row i is of the instant in stratum first + i. */
struct pw_strata {
    int32_t level;
    int64_t first;
};

struct pw_snapshots {
    struct pw_strata strata;
    GArray *rows, *activities, *syncs, *groups;
    guint saved_rows; /* those that have not changed since the spool got them */
};

extern const struct pw_schema pw_io_schema, pw_activity_schema, pw_snapshot_schema, pw_sync_schema,
    pw_group_id_schema;

/* Puts the earlier rows that come before its own in front of them, if both are of one level. Any
 * between the two are unknown. */
void pw_snapshots_continue(struct pw_snapshots *snapshots, const GArray *earlier_rows,
                           struct pw_strata earlier);

/* Keeps those of the next level, at the front. Returns their number. */
guint pw_thin_snapshots(struct pw_snapshot *rows, guint count, struct pw_strata *strata);
