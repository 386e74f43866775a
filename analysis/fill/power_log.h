/* power_log.h - readings of nodes' power from elsewhere, such as a site's monitoring.
 *
 * The part that a run needs is kept in its folder, so that every later merge finds it. */
#pragma once

#include "format/record/record.h"

#define PW_POWER_LOG_FILE "power-log.csv"
#define PW_POWER_LOG_SOURCE "power-log"
#define PW_UNLOGGED_FAULT "unlogged"

struct pw_power_reading {
    double unix_seconds, watts;
    int line; /* of the file that it is from; in an answer of Prometheus, the series */
};

/* Maps a node's name, interned, to a GArray of its readings in order of time. */
GHashTable *pw_power_log_create(void);
GArray *pw_power_log_of(GHashTable *log, const char *node);

/* Empty if the folder has none, and NULL if it is damaged. */
GHashTable *pw_power_log_load(const char *dir);

/* An empty one removes the file. */
int pw_power_log_save(GHashTable *log, const char *dir, struct pw_error *error);

/* The stretches of a node's run in which its readings are close enough together to go by, with the
 * power at both ends. Times count from the run's start. */
struct pw_logged_stretch {
    double start_seconds, end_seconds, start_watts, end_watts;
};

GArray *pw_logged_stretches(const GArray *readings, double start_unix_seconds, double seconds);

/* Makes the log the meter of the whole node, if it covers any of the record's time. What it does
 * not cover becomes that meter's faults. */
void pw_power_log_apply(GHashTable *log, struct pw_record *record);
