/* lifecycle.h - the start and end of MPI: the world model and any number of sessions. */
#pragma once

#include "preload/threads.h"

/* After a recorded call that starts or ends it. The first start tells the recorder who we are. */
void pw_mpi_has_started(struct pw_thread *thread, const void *function);
void pw_mpi_has_ended(void);

/* For what is needed before that. Whether the function is of the MPI whose calls have bytes. */
bool pw_mpi_learn_library(const void *function);
