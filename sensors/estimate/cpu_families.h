/* cpu_families.h - what server processors draw, by family. docs/design/estimates.md says how the
 * figures were derived, and from whose data. */
#pragma once

#include "sensors/estimate/hardware.h"

enum { PW_CURVE_POINTS = 4 }; /* at rest, and at 10%, 50% and 100% of full load */

struct pw_cpu_family {
    const char *name, *brand;
    const char *numbers; /* a shell pattern for its model numbers */
    const char *ids;     /* CPUID's family and model, or Arm's implementer and part */

    /* As shares of the rated power. The spread holds 95% of the published machines. */
    double curve[PW_CURVE_POINTS];
    struct {
        double at_rest, at_full_load;
    } spread;

    /* A large model. One of c cores is rated at about watts * (c / cores)^exponent. */
    struct {
        int cores, watts;
        double exponent;
    } typical;
    const char *models; /* "NUMBER:CORES:WATTS ...", where a number without letters has them all */
};

struct pw_cpu_rating {
    const struct pw_cpu_family *family; /* for an unknown one, its vendor's mean */
    int cores, watts;                   /* 0 unless the model is listed */
};

struct pw_cpu_rating pw_rate_cpu(const struct pw_hardware *hardware);
