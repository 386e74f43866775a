/* owner.h - the keys of a job that say whose it is, and how it ended. */
#pragma once

#include "common/text/json.h"
#include "format/job/job.h"

void pw_json_set_owner(json_t *object, const struct pw_job *job);
