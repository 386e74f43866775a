/* spool.h - a node's record as a file that is only appended to, and so survives SIGKILL.
 *
 * Each save appends what has changed, as entries with a checksum each. Reading replays them. They
 * use no fsync and no mapping, since the folder is often on a parallel file system. */
#pragma once

#include "format/record/record.h"

/* The topics of the warnings that make a run incomplete. */
#define PW_DAMAGED_SPOOL "damaged spool"
#define PW_FAILED_SAVE "failed save"

struct pw_spool;

/* Fails with EEXIST if the file is there already. */
struct pw_spool *pw_spool_create(const char *path, struct pw_error *error);
void pw_spool_destroy(struct pw_spool *spool);

/* lock, if not NULL, guards the record. It is never held while writing. A file that has grown
 * well beyond its content is written anew, as is one whose last save failed. A save that fails
 * leaves the one before it, and the reason. */
int pw_spool_save(struct pw_spool *spool, struct pw_record *record, GMutex *lock,
                  struct pw_error *error);

/* A damaged entry costs that entry, and adds a warning to the node. A cut-off end is normal.
 * If the last save failed, a warning or the error says why. */
struct pw_record *pw_spool_read(const char *path, struct pw_error *error);
struct pw_record *pw_spool_parse(const void *data, size_t size, struct pw_error *error);
