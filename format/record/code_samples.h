/* code_samples.h - what --sample-source adds to a rank. docs/reference/files.md explains each
 * field.
 *
 * Code is named by an address in a space of the rank's own, in which its segments lie side by side.
 * That is the same in all its processes, and outlasts dlclose. */
#pragma once

#include "format/schema/schema.h"

#include <stdbool.h>

enum { PW_UNKNOWN_ADDRESS, PW_KERNEL_ADDRESS, PW_FIRST_ADDRESS };
enum { PW_MAX_STACK_DEPTH = 128 };

/* These stand as the outermost caller of a stack that is not whole. */
enum { PW_CUT_ADDRESS = -1, PW_NOT_UNWOUND_ADDRESS = -2 };

/* What has served a load. Stored, so never reorder them. */
enum pw_load_level {
    PW_FROM_L1,
    PW_FROM_FILL_BUFFER, /* it missed L1, and an earlier miss was already fetching the line */
    PW_FROM_L2,
    PW_FROM_L3,
    PW_FROM_OTHER_CACHE,
    PW_FROM_MEMORY,
    PW_FROM_REMOTE_MEMORY,
    PW_FROM_ELSEWHERE,
    PW_LOAD_LEVELS
};

/* pw_hit.event, unless it is a row of the node's events. A load is PW_LOAD_EVENT less its level. */
enum { PW_PRECISE_EVENT = -1, PW_LOAD_EVENT = -2 };

/* An executable part of a file. first_address means "somewhere in it", and the code follows. */
struct pw_segment {
    const char *path;
    const char *identity; /* as pw_file_identity gives it; empty if the file could not be read */
    int64_t offset;       /* of its first byte: as the file's symbols count, if it could be read */
    int32_t first_address, length;
};

/* A call in a tree of calls. */
struct pw_caller {
    int32_t parent; /* an earlier row, or -1 */
    int32_t address;
};

struct pw_thread_name {
    int32_t tid; /* 0 in the row that stands for all threads beyond the limit */
    const char *name;
};

/* Samples that are alike. Those by stack have no thread, and those by thread no caller. Those by
 * event stand for no time, and have only an address. */
struct pw_hit {
    int32_t phase, address;
    int32_t caller, thread; /* rows, or -1 */
    int32_t in_call;        /* that thread itself was in MPI */
    int32_t event;
    int64_t samples;
};

/* NULL if the address lies in none. */
const struct pw_segment *pw_segment_at(const GArray *segments, int32_t address);
