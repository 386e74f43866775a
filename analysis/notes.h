/* notes.h - gathers a job's warnings, so that what many ranks or nodes share is said once. */
#ifndef PW_NOTES_H
#define PW_NOTES_H

#include "format/job.h"

#define PW_ESTIMATE_TOPIC "estimate"
#define PW_NO_MPI_TOPIC "no MPI"

struct pw_notes;

struct pw_notes *pw_notes_create(void);

/* The first text of a topic is kept. Later ones are counted, as that many more of `unit`. */
void pw_note(struct pw_notes *notes, const char *topic, const char *unit, const char *text);

/* Notes what the node and its ranks reported, and which of them did not finish. */
void pw_note_record(struct pw_notes *notes, const struct pw_record *record);

/* Adds what can only be said of the whole job, moves all to the job, and frees the notes. */
void pw_notes_close(struct pw_notes *notes, struct pw_job *job);

#endif
