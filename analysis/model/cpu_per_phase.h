/* cpu_per_phase.h - how many CPUs each phase of a rank keeps busy, and how fast its counters run.
 *
 * Reading either at every change of phase would put a system call on the hot path. They are read
 * once a sample, and the rates are fitted to the time that each phase had in each sample: first
 * for all ranks together, and then for each rank's largest phases. */
#pragma once

#include "analysis/model/cpu_rates.h"

/* By rank index; NULL for a rank that is missing. */
GPtrArray *pw_cpu_per_phase_fit(const struct pw_record *record);
