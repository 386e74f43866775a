/* notes.h - gathers a job's warnings, so that what many ranks or nodes share is said once. */
#ifndef PW_NOTES_H
#define PW_NOTES_H

#include "format/job.h"

#define PW_ESTIMATE_TOPIC "estimate"
#define PW_NO_MPI_TOPIC "no MPI"

/* `notes` is an array of these. */
struct pw_note {
    const char *topic, *unit, *text;
    int32_t most_named;
};

/* The first text of a topic is kept, or the first few. Later ones are counted, as that many more
 * of `unit`. */
void pw_note(GArray *notes, const char *topic, const char *unit, const char *text);
void pw_note_up_to(GArray *notes, int most_named, const char *topic, const char *unit,
                   const char *text);

/* Notes what the node and its ranks reported, and which of them did not finish. */
void pw_note_record(GArray *notes, const struct pw_record *record);

/* Adds what can only be said of the whole job, and gives the job its warnings. */
void pw_notes_close(GArray *notes, bool interposed, struct pw_job *job);

#endif
