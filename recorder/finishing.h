/* finishing.h - hands a node's spool to pwrwrap-finisher.
 *
 * Loading its libraries takes longer than writing a small job's files, and the job waits for both.
 * So it is started while MPI goes down, if a rank tells of that. Otherwise the recorder becomes it.
 */
#pragma once

#include "recorder/recorder.h"

/* Does nothing the second time, and a start that fails only costs that head start. */
void pw_finisher_plan_early_start(void);

/* Returns when to call again. */
int64_t pw_finisher_start_if_due(const struct pw_recorder *recorder);

/* Returns only if it fails. The rank that waits, if one does, must be at stdout and stderr. */
int pw_finish(const struct pw_recorder *recorder, bool has_listener, struct pw_error *error);
