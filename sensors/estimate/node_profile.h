/* node_profile.h - what a kind of node drew in a run that had meters, as a file that a site
 * installs. docs/how-to/node-profiles.md describes it. */
#pragma once

#include "common/error.h"
#include "sensors/estimate/node_power.h"

#include <limits.h>

/* From less, too little is known of full load. */
#define PW_LEAST_PROFILED_LOAD 0.2

struct pw_profile_file {
    char path[PATH_MAX], text[4096]; /* empty if there is none */
};

/* The installed profile for such a node. If a file could not be used, it returns -1 with the first
 * such trouble, and still looks at the others. */
int pw_find_profile(int root_fd, const struct pw_hardware *hardware, struct pw_profile_file *found,
                    struct pw_error *error);

/* By the user's watts if they are not 0, else by the profile if it has a text, else by the model.
 */
struct pw_node_power pw_choose_power(const struct pw_hardware *hardware, double watts_per_cpu,
                                     const char *profile_path, const char *profile_text);

/* All these steps, for those who estimate this node's packages as it runs: a profile that has none
 * is passed over. It returns what pw_find_profile does, and always sets power. */
int pw_power_of_this_node(int root_fd, double watts_per_cpu, struct pw_node_power *power,
                          struct pw_error *error);
