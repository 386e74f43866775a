/* sampling.h - --sample-source: samples the code of every thread of the node's ranks.
 *
 * Callers hold the recorder's lock. With NULL for sampling, every function does nothing. */
#ifndef PW_SAMPLING_H
#define PW_SAMPLING_H

#include "recorder/member.h"

struct pw_sampling;

/* NULL without the option, or if the kernel refuses. warnings then gets the reason. */
struct pw_sampling *pw_sampling_create(struct pw_recorder *recorder, GString *warnings);

/* Members are added in their order. */
void pw_sampling_add(struct pw_sampling *sampling, struct pw_member *member);
void pw_sampling_end(struct pw_sampling *sampling, const struct pw_member *member);

/* Takes in what has been sampled so far, and then stops or resumes. */
void pw_sampling_switch(struct pw_sampling *sampling, const struct pw_member *member, bool on);

/* Gives a socket's latest interval its samples, which are valid until the lock is released. */
void pw_sampling_take(struct pw_sampling *sampling, int socket, struct pw_row *row);

#endif
