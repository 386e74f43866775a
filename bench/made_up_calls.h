/* made_up_calls.h - gives a simulated rank the call sites, partners, snapshots and file I/O that a
 * recorder would have kept. */
#pragma once

#include "format/record/record.h"

/* Replaces those that it has. They follow from its phases, its number and the job's size. */
void pw_make_up_calls(struct pw_rank *rank, const struct pw_record *record);
