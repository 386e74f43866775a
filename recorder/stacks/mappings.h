/* mappings.h - which code lies where, in the processes that are sampled. One thread at a time. */
#pragma once

#include "format/record/code_samples.h"
#include "recorder/stacks/unwind_table.h"

#include <sys/types.h>

struct pw_mappings;

struct pw_mapping {
    uint64_t start, length, file_offset, inode;
    const char *path; /* interned */
};

struct pw_mappings *pw_mappings_create(void);

void pw_mappings_add(struct pw_mappings *mappings, pid_t pid, struct pw_mapping mapping);
void pw_mappings_fork(struct pw_mappings *mappings, pid_t parent, pid_t child);

/* With pid 0, of all processes. What is still mapped is then read from /proc when it is needed. */
void pw_mappings_forget(struct pw_mappings *mappings, pid_t pid);

/* Processes that map the same code get the same segment, which lasts. It has no first_address. */
struct pw_code_place {
    const struct pw_segment *segment; /* NULL if the address is not code */
    int32_t distance;                 /* from its start */
};

struct pw_code_place pw_mappings_find(struct pw_mappings *mappings, pid_t pid, uint64_t ip);

/* For a place that was found here, as pw_unwind_rule_at. */
const struct pw_unwind_rule *pw_mappings_rule(struct pw_code_place place);
