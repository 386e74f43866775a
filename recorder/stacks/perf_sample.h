/* perf_sample.h - reads a PERF_RECORD_SAMPLE, whose layout follows from its event's attributes. */
#pragma once

#include "recorder/stacks/registers.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every event asks for these, so all samples start alike. */
#define PW_SAMPLE_HEAD \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct pw_sample_head {
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t ns;
};

/* It points into the record. What the event did not ask for is 0. */
struct pw_perf_sample {
    const struct pw_sample_head *head;
    bool in_kernel, is_exact;
    uint64_t registers[PW_REGISTERS]; /* of user space */
    const uint64_t *chain; /* by frame pointers: the program counter, and then return addresses */
    size_t chain_length;
    const unsigned char *stack; /* a copy, from the stack pointer up */
    size_t stack_bytes;
    uint64_t data_source;
};

/* For sample_regs_user: the registers from that one on. 0 on a processor that we cannot unwind. */
uint64_t pw_register_mask(enum pw_register first);

/* False if the record is too short. */
bool pw_read_perf_sample(const struct perf_event_attr *attr, const struct perf_event_header *header,
                         struct pw_perf_sample *sample);
