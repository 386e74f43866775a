/* machine_code.h - the bytes of one function of a binary, and the instructions that they hold. */
#pragma once

#include "format/job/job_functions.h"

struct pw_machine_code {
    int machine;    /* as ELF numbers them */
    uint64_t start; /* as the file's symbols count */
    const unsigned char *bytes;
    size_t size;
};

enum pw_control_flow {
    PW_GOES_ON,
    PW_CALLS,
    PW_BRANCHES, /* to its target, or goes on */
    PW_JUMPS,    /* to its target or, without one, to wherever a register says */
    PW_RETURNS,
};

struct pw_instruction {
    uint64_t offset;
    char text[112];
    enum pw_arithmetic arithmetic;
    int bits; /* as in struct pw_job_instruction */
    enum pw_control_flow flow;
    uint64_t target; /* 0 for none */

    /* From pw_find_loops. */
    uint64_t block, loop;
    int depth;
};
