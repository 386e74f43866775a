/* measure.h - measures the ceilings of the CPUs that this process may use. */
#pragma once

#include "format/ceilings/ceilings.h"

/* Takes about 7 s. root_fd is from pw_open_sysroot. */
int pw_measure_ceilings(int root_fd, struct pw_ceilings *ceilings, struct pw_error *error);
