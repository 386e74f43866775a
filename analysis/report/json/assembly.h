/* assembly.h - the instructions and loops of functions as JSON. */
#pragma once

#include "analysis/figures/code/function_view.h"
#include "analysis/report/json/stream.h"

/* Adds what sums a function's instructions up: its vectors, loads and loops. */
void pw_json_set_assembly(json_t *object, const struct pw_function_view *view);

/* The key `instructions`, for a job that was sampled. With a view, only that function's. */
void pw_stream_instructions(struct pw_json_stream *stream, const struct pw_job *job,
                            const struct pw_function_view *view);
