/* unwinder.h - the callers of a sample, from its registers and its copy of the stack. */
#pragma once

#include "recorder/stacks/mappings.h"
#include "recorder/stacks/perf_sample.h"

/* Leaves room for the kernel at one end of a stack, and for a mark at the other. */
enum { PW_MOST_FRAMES = PW_MAX_STACK_DEPTH - 2 };

struct pw_stack {
    /* Where the thread was in user space, and then the last byte of each call that led there. */
    struct pw_code_place frames[PW_MOST_FRAMES];
    size_t depth;
    bool is_whole; /* it reaches the start of the thread */
};

void pw_unwind(struct pw_mappings *mappings, const struct pw_perf_sample *sample,
               struct pw_stack *stack);
