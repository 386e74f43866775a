/* job_functions.h - what --sample-source adds to a job. docs/reference/files.md explains each
 * field.
 *
 * Seconds are those of threads, so a rank with several has more of them than it lasted. */
#pragma once

#include "format/record/code_samples.h"

#include <stdbool.h>

/* pw_job_function.kind */
#define PW_CODE "code"
#define PW_PARALLEL_REGION "parallel region" /* outlined by an OpenMP compiler */
#define PW_OPENMP_RUNTIME "openmp runtime"
#define PW_NO_CODE "no code" /* such as "(off CPU)": it makes the functions add up */

/* How much was known of a module. */
enum pw_detail { PW_OFFSETS_ONLY, PW_NAMES_ONLY, PW_NAMES_AND_LINES };

struct pw_job_module {
    const char *path, *identity;
    int32_t detail;
    const char *problem; /* why it has offsets only */
    int64_t built_unix_ns;
};

/* What an address was found to be, kept for a later merge that lacks the file. Inlined code has
 * several rows in a run, the outermost first, of which the last has the figures. */
struct pw_job_place {
    int32_t module;
    int64_t offset;
    int32_t function;
    const char *file;
    int32_t line;
    double seconds, joules;
    int64_t precise_samples, loads[PW_LOAD_LEVELS];
};

/* On all ranks, in no order. Its name, module and file together tell it from all others. */
struct pw_job_function {
    const char *name, *module, *file; /* the module without its folder; empty if unknown */
    int32_t line;                     /* where it starts; 0 if unknown */
    const char *kind;
    int32_t fitted; /* it has a power of its own in a model */
    int64_t samples;
    double seconds, joules, joules_error; /* of its own code: the joules add up to rank_joules */
    double total_joules;                  /* with all that it calls, as far as stacks show */
    double sampling_variance;             /* the part of the bar that is due to chance, in J^2 */
};

/* A function's part of what a counter has counted, by the counter's own samples. */
struct pw_job_function_count {
    int32_t function;
    const char *event;
    double count;
};

enum pw_arithmetic { PW_NO_ARITHMETIC, PW_SCALAR, PW_VECTOR };

/* Of the machine code that took the most energy. Those of one piece of code are in order. */
struct pw_job_instruction {
    int32_t module;
    int64_t offset;
    int32_t outer_function, function; /* these differ in inlined code */
    const char *file;
    int32_t line;
    const char *text;
    int32_t arithmetic;
    int32_t bits;      /* of a vector; 0 if the processor chooses */
    int32_t after_gap; /* the row before is not the instruction before */
    int64_t block;     /* the offset at which its basic block starts */
    int64_t loop;      /* that of the head of the innermost loop around it */
    int32_t depth;     /* how many loops are around it */
    double seconds, joules;
    int64_t loads[PW_LOAD_LEVELS];
};

/* A function's part of a phase, either on one rank or on all together. */
struct pw_job_share {
    int32_t rank; /* its number, or -1 */
    int32_t phase, function;
    double seconds, joules;
};

/* In order of function and line. The largest functions also have rows for the lines around. */
struct pw_job_line {
    int32_t function;
    const char *file;
    int32_t line;
    double seconds, joules;
    const char *text;
    int32_t listed;   /* the text was read */
    int32_t outdated; /* from a file that is newer than the module */
};

/* A function as called from another, in one phase. The figures are for its own code. */
struct pw_job_frame {
    int32_t parent; /* an earlier row, or -1 */
    int32_t phase, function;
    double seconds, joules;
};

/* The threads of a rank are neighbours. What is neither MPI nor spinning is work. */
struct pw_job_thread {
    int32_t rank, tid;
    const char *name;
    int32_t in_team; /* it was seen in OpenMP code */
    double seconds, joules, mpi_seconds, mpi_joules, spin_seconds, spin_joules;
};

extern const struct pw_schema pw_job_module_schema, pw_job_place_schema, pw_job_function_schema;
extern const struct pw_schema pw_job_share_schema, pw_job_line_schema, pw_job_frame_schema;
extern const struct pw_schema pw_job_thread_schema, pw_job_function_count_schema;
extern const struct pw_schema pw_job_instruction_schema;
