/* roofline.h - the roofline, and other clocks and caps, in the JSON report. */
#pragma once

#include "analysis/roofline/prediction.h"
#include "analysis/roofline/roofline.h"
#include "common/text/json.h"

/* Adds "bound", "share_of_roof" and "roofline" to a region's or a function's object. */
void pw_json_set_roofline(json_t *object, const struct pw_roofline_point *point);

/* The same keys for all of the job's computation, and its "ceilings". */
json_t *pw_roofline_json(const struct pw_roofline *roofline);

json_t *pw_prediction_json(const struct pw_prediction *prediction);

/* {cpu, gpu}, each a prediction or null. */
json_t *pw_clock_json(const struct pw_job *job);
