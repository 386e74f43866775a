/* log_import.h - takes a run's readings out of the power logs that a user brings. */
#pragma once

#include "analysis/fill/power_log.h"

/* One of the run's nodes, and the readings that have been found for it. */
struct pw_wanted_node {
    const char *name;
    double start_unix_seconds, seconds;
    GArray *readings;
};

struct pw_log_import {
    GTimeZone *zone;         /* for times that name none; may be NULL */
    GPtrArray *nodes;        /* struct pw_wanted_node */
    GHashTable *by_name;     /* of the nodes, plain; NULL for a name that several have */
    GHashTable *found;       /* by each name that the log has used; NULL for other nodes */
    const char *path, *unit; /* of the file being read, and what it calls a reading's `line` */
};

struct pw_log_import *pw_log_import_create(GTimeZone *zone);
void pw_log_import_destroy(struct pw_log_import *import);
typedef struct pw_log_import pw_log_import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_log_import, pw_log_import_destroy)

/* Call it for each node of the run first. The context is the import. */
void pw_log_import_want(const struct pw_record *record, void *context);

/* The node that a log means by a name such as "N1.cluster:9100"; NULL if it is not the run's. */
struct pw_wanted_node *pw_log_import_node(struct pw_log_import *import, const char *name);

/* A reading of 0 W or NaN is a missing one. The error does not say where it is. */
int pw_log_import_add(struct pw_wanted_node *node, struct pw_power_reading reading,
                      struct pw_error *error);

/* After each file: puts the readings in order, and refuses two that contradict each other. */
int pw_log_import_check(struct pw_log_import *import, struct pw_error *error);

/* Replaces the log's readings of each node whose run is covered, even in part. Returns how many
 * those are. `note` gets the reason if that is not all. */
int pw_log_import_finish(struct pw_log_import *import, GHashTable *log, struct pw_error *note);

/* The watts in a unit such as "kW" or "milliwatts"; 0 if it is none of power. */
double pw_watts_in(const char *unit);
