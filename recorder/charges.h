/* charges.h - books one GPU meter's energy, reading by reading, to the ranks that use the GPU and
 * to the phases that they were in meanwhile. Callers hold the recorder's lock. */
#ifndef PW_CHARGES_H
#define PW_CHARGES_H

#include "recorder/gpu_users.h"

struct pw_charges;

struct pw_charges *pw_charges_create(const struct pw_recorder *recorder, struct pw_gpu_users *users,
                                     int domain);

/* The meter has counted this much since since_ns. */
void pw_charges_add(struct pw_charges *charges, double joules, int64_t since_ns);

#endif
