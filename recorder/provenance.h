/* provenance.h - describes the run and the node in the record. */
#ifndef PW_PROVENANCE_H
#define PW_PROVENANCE_H

#include "recorder/recorder.h"

/* Fills in the run, the node, its sources, domains and events, and creates its sockets. */
void pw_describe_recording(struct pw_recorder *recorder, int root_fd);

/* Adds the meters that are new since. */
void pw_describe_sensors(struct pw_recorder *recorder);

#endif
