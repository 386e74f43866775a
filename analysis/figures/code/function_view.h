/* function_view.h - one function's instructions, with their source lines and loops. */
#pragma once

#include "format/job/job.h"

/* The energy of each basic block is divided between its scalar and vector arithmetic, by their
 * numbers of instructions. So it does not matter on which of them a sample has landed. */
struct pw_arithmetic_split {
    double scalar_joules, vector_joules; /* blocks with neither are left out */
};

struct pw_listed_instruction {
    struct pw_job_instruction own;
    int loop;           /* the number of its innermost loop, from 1; or 0 */
    bool starts_line;   /* it is the first of a run from one source line */
    double line_joules; /* of that run */
    const char *source; /* that line's text, or empty */
};

/* Its figures leave out the loops inside it. */
struct pw_code_loop {
    int module;
    int64_t offset; /* of its head */
    int depth, instruction_count;
    const char *file;          /* of its costliest instruction */
    int first_line, last_line; /* in that file; 0 if unknown */
    double joules;
    struct pw_arithmetic_split arithmetic;
};

/* It has what is inlined into the function, and the function's own code wherever that is inlined.
 */
struct pw_function_view {
    const struct pw_job *job;
    int row;
    const struct pw_job_function *function;
    GArray *instructions, *loops; /* empty if the job has kept none of its code */
    double joules;                /* of those instructions */
    struct pw_arithmetic_split arithmetic;
    int vector_bits; /* the widest that has run; 0 if none, or if the processor chooses */
    int64_t loads[PW_LOAD_LEVELS];
    bool is_precise;
};

struct pw_function_view *pw_function_view_create(const struct pw_job *job, int row);
void pw_function_view_destroy(struct pw_function_view *view);
typedef struct pw_function_view pw_function_view;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_function_view, pw_function_view_destroy)

static inline bool pw_belongs_to(const struct pw_job_instruction *instruction, int function)
{
    return instruction->function == function || instruction->outer_function == function;
}

/* The rows (int) of the functions that have instructions, by the falling energy of those. */
GArray *pw_functions_with_instructions(const struct pw_job *job);

/* For each of the job's functions. The caller frees the list. */
struct pw_arithmetic_split *pw_arithmetic_of_functions(const struct pw_job *job);

static inline void pw_add_arithmetic(struct pw_arithmetic_split *sum,
                                     struct pw_arithmetic_split part)
{
    sum->scalar_joules += part.scalar_joules;
    sum->vector_joules += part.vector_joules;
}

/* NaN if there is no arithmetic. */
double pw_vector_share(struct pw_arithmetic_split split);

/* "scalar", "vector" or empty. */
const char *pw_arithmetic_name(int arithmetic);

/* As keys and columns have them. */
extern const char *const pw_load_level_names[PW_LOAD_LEVELS];

/* Such as "62% L1, 38% memory, of 120 sampled". Empty if there are none. */
const char *pw_loads_text(const int64_t loads[PW_LOAD_LEVELS]);

/* A sentence on how instructions were sampled: in that function or, with NULL, in the job. */
const char *pw_sampling_method_text(const struct pw_job *job, const struct pw_function_view *view);
