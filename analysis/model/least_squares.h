/* least_squares.h - weighted least squares with Gaussian priors. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct pw_summand {
    int unknown;
    double factor;
};

double pw_summands_value(const struct pw_summand *summands, size_t count, const double *solution);

/* Collects summands, and joins those of each unknown. */
struct pw_sum {
    struct pw_summand *summands;
    size_t count;
    size_t *places; /* by unknown; only as true as the summand there confirms */
};

void pw_sum_init(struct pw_sum *sum, int unknown_count);
void pw_sum_clear(struct pw_sum *sum);

static inline double *pw_sum_factor(struct pw_sum *sum, int unknown)
{
    size_t *place = &sum->places[unknown];
    if (*place >= sum->count || sum->summands[*place].unknown != unknown)
        sum->summands[ *place = sum->count++] = (struct pw_summand){unknown, 0};
    return &sum->summands[*place].factor;
}

static inline void pw_sum_add(struct pw_sum *sum, int unknown, double factor)
{
    *pw_sum_factor(sum, unknown) += factor;
}

/* Adds `count` summands of an array, times a factor. */
static inline void pw_sum_add_all(struct pw_sum *sum, const GArray *summands, guint first,
                                  guint count, double factor)
{
    const struct pw_summand *all = (const void *)summands->data;
    for (guint i = first; i < first + count; i++)
        pw_sum_add(sum, all[i].unknown, all[i].factor * factor);
}

/* In pairs, which compilers turn into vector instructions at -O2. */
static inline void pw_add_multiple(double *restrict sum, double factor,
                                   const double *restrict values, size_t count)
{
    for (size_t i = 0; i + 1 < count; i += 2) {
        sum[i] += factor * values[i];
        sum[i + 1] += factor * values[i + 1];
    }
    if (count % 2)
        sum[count - 1] += factor * values[count - 1];
}

/* What a counter gained between two readings. If a reading is off, one gain has too much and the
 * next too little. So besides noise of its own, an equation shares some with its neighbours. */
struct pw_equation {
    guint first_summand, summand_count;
    double value;
    double own_variance, reading_variance; /* the latter is of the reading that ends it */
    bool follows;                          /* it starts with the reading that ended the last */
    double residual;
    double weight; /* set when observed: its part of the diagonal of the inverse covariance */
};

static inline double pw_variance_of(const struct pw_equation *row)
{
    return row->own_variance + 2 * row->reading_variance;
}

struct pw_equations {
    GArray *rows, *summands;
};

void pw_equations_init(struct pw_equations *equations);
void pw_equations_clear(struct pw_equations *equations);

/* Takes the summands out of `sum`. */
void pw_equations_add(struct pw_equations *equations, struct pw_equation row, struct pw_sum *sum);

static inline struct pw_equation *pw_equation_at(const struct pw_equations *equations, size_t index)
{
    return (struct pw_equation *)(void *)equations->rows->data + index;
}

/* Sets the residuals of the rows from `first` to before `end`. */
void pw_equations_compare(const struct pw_equations *equations, size_t first, size_t end,
                          const double *solution);

/* The sum of the squares of the whitened residuals, and the log of the covariance's determinant. */
double pw_equations_squares(const struct pw_equations *equations, double *log_determinant);

struct pw_system {
    int size;
    double *gram, *moments; /* the normal equations */
    double *solution;
};

struct pw_system *pw_system_create(int size);
void pw_system_destroy(struct pw_system *system);
typedef struct pw_system pw_system;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_system, pw_system_destroy)

/* Adds the equations of another system, which may have fewer unknowns. */
void pw_system_add(struct pw_system *system, const struct pw_system *other);

/* The summands add up to value, with this variance. An unknown may be in several summands. */
void pw_system_observe(struct pw_system *system, const struct pw_summand *summands, size_t count,
                       double value, double variance);

/* The rows from `first` to before `end`, with the noise that they share. */
void pw_system_observe_rows(struct pw_system *system, const struct pw_equations *equations,
                            size_t first, size_t end);

/* A prior. */
void pw_system_expect(struct pw_system *system, int unknown, double value, double deviation);

/* False if the equations do not determine every unknown. The solution is then left as it was. */
bool pw_system_solve(struct pw_system *system);

/* Solves it too. size by size, for the caller to free; NULL if it has no solution. */
double *pw_system_covariance(struct pw_system *system);
