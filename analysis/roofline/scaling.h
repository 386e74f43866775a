/* scaling.h - a workload's time and energy at another clock, or under a power cap. */
#pragma once

#include "analysis/roofline/workload.h"

/* No prediction goes below this share of the present clock. */
#define PW_LEAST_SPEED 0.5

/* Each error is half of a 95% interval. What is not known is NaN. */
struct pw_setting {
    double mhz, speed; /* the latter is a share of the present clock; under a cap, both are means */
    double cap_watts;  /* of one device */
    double seconds, seconds_error, joules, joules_error;
};

struct pw_setting pw_at_speed(const struct pw_workload *workload, double speed);

/* False if even the least speed would draw more. */
bool pw_under_cap(const struct pw_workload *workload, double cap_watts, struct pw_setting *setting);

/* What one device draws in the activities that draw most, as a cap would see it. */
double pw_peak_watts(const struct pw_workload *workload);

/* What the least speed would save if it held only while ranks wait. */
double pw_waiting_saving_joules(const struct pw_workload *workload);
