/* readers.h - turns folders into entries, in processes of their own.
 *
 * Users can put anything into their runs. So under root, a reader takes on the owner's identity
 * before it opens a file, and a file that crashes or stalls it costs only that run. Readers write
 * nothing. */
#pragma once

#include "analysis/ledger/add/entry.h"
#include "analysis/ledger/add/folder.h"

struct pw_readers;

/* Borrows the folders (struct pw_ledger_folder). It is quickest if each reader's are together. */
struct pw_readers *pw_readers_create(const GArray *folders);
void pw_readers_destroy(struct pw_readers *readers);
typedef struct pw_readers pw_readers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_readers, pw_readers_destroy)

/* The entry of the next folder, or NULL and the reason. Call it at most once for each folder. */
struct pw_entry *pw_readers_next(struct pw_readers *readers, struct pw_error *error);
