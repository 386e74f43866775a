/* estimate.h - a socket's energy where no meter covers it. */
#pragma once

#include "analysis/model/model.h"
#include "sensors/estimate/node_power.h"

/* By what the record says of its node. One from before nodes were described gets the default watts
 * for each CPU, as it always did. */
struct pw_node_power pw_power_of_record(const struct pw_record *record);

/* The model that shares the estimate, whose least_error is the estimate's bar as a share. The
 * caller frees *bin_joules, which stand in for a meter's. */
struct pw_model *pw_model_estimate(const struct pw_usage *usage, const struct pw_node_power *power,
                                   enum pw_estimated_kind kind, double **bin_joules);

/* Over the whole run, for a profile of the node. */
struct pw_mean_load {
    double load, mhz; /* the latter is 0 if unknown */
};

struct pw_mean_load pw_mean_load_of(const struct pw_record *record);
