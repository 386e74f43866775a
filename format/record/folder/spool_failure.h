/* spool_failure.h - notes beside a spool why its last save failed.
 *
 * The note is the name of an empty file, which neither a full disk nor a limit on the size of files
 * prevents. */
#pragma once

/* Replaces the note about old_errnum by one about errnum. Either may be 0, for none. */
void pw_spool_note_failure(const char *spool_path, int old_errnum, int errnum);

/* Such as "the disk was full"; NULL if there is no note. */
const char *pw_spool_failure(const char *spool_path);
