/* phases.h - a phase as an object of the JSON report. `components` is from pw_components_of. */
#pragma once

#include "analysis/figures/parts.h"
#include "analysis/report/json/stream.h"

/* As an item of a list. */
void pw_stream_phase(struct pw_json_stream *stream, const struct pw_folded_job *folded,
                     const struct pw_job_phase *phase, unsigned components);

/* Adds its keys to an object, without those of its region and its parts. */
void pw_json_set_phase(json_t *object, const struct pw_job *job, const struct pw_job_phase *phase,
                       unsigned components);
