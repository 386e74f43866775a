#include "analysis/model/least_squares.h"

#include "common/rows.h"

#include <math.h>
#include <string.h>

/* LAPACK's Fortran interface, which every implementation has. */
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t length);
void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t length);
void dpotrs_(const char *uplo, const int *n, const int *nrhs, const double *a, const int *lda,
             double *b, const int *ldb, int *info, size_t length);

/* On matrices this small, OpenBLAS's threads only spin. */
void openblas_set_num_threads(int count) __attribute__((weak));

__attribute__((constructor)) static void use_one_thread(void)
{
    if (openblas_set_num_threads)
        openblas_set_num_threads(1);
}

static size_t cell(int size, int row, int column)
{
    return (size_t)row * (size_t)size + (size_t)column;
}

double pw_summands_value(const struct pw_summand *summands, size_t count, const double *solution)
{
    double value = 0;
    for (size_t i = 0; i < count; i++)
        value += summands[i].factor * solution[summands[i].unknown];
    return value;
}

void pw_sum_init(struct pw_sum *sum, int unknown_count)
{
    size_t size = (size_t)unknown_count + 1;
    *sum = (struct pw_sum){g_new0(struct pw_summand, size), 0, g_new0(size_t, size)};
}

void pw_sum_clear(struct pw_sum *sum)
{
    g_free(sum->summands);
    g_free(sum->places);
}

void pw_equations_init(struct pw_equations *equations)
{
    equations->rows = PW_ARRAY_OF(struct pw_equation);
    equations->summands = PW_ARRAY_OF(struct pw_summand);
}

void pw_equations_clear(struct pw_equations *equations)
{
    g_array_unref(equations->rows);
    g_array_unref(equations->summands);
}

void pw_equations_add(struct pw_equations *equations, struct pw_equation row, struct pw_sum *sum)
{
    row.first_summand = equations->summands->len;
    row.summand_count = (guint)sum->count;
    g_array_append_val(equations->rows, row);
    g_array_append_vals(equations->summands, sum->summands, row.summand_count);
    sum->count = 0;
}

static const struct pw_summand *summands_of(const struct pw_equations *equations,
                                            const struct pw_equation *row)
{
    return PW_ROW(struct pw_summand, equations->summands, row->first_summand);
}

void pw_equations_compare(const struct pw_equations *equations, size_t first, size_t end,
                          const double *solution)
{
    for (size_t i = first; i < end; i++) {
        struct pw_equation *row = pw_equation_at(equations, i);
        row->residual = row->value - pw_summands_value(summands_of(equations, row),
                                                       row->summand_count, solution);
    }
}

/* The noise has a tridiagonal covariance. So a row, plus `carry` times the last row as whitened,
 * has noise of that variance which is independent of all earlier rows. */
struct whitening {
    double carry, variance;
};

/* `last` has a variance of 0 before the first row. */
static struct whitening whiten(const struct pw_equation *row, struct whitening last)
{
    if (!row->follows || last.variance == 0)
        return (struct whitening){0, pw_variance_of(row)};
    double shared = row[-1].reading_variance, carry = shared / last.variance;
    return (struct whitening){carry,
                              row->own_variance + row->reading_variance + shared * (1 - carry)};
}

double pw_equations_squares(const struct pw_equations *equations, double *log_determinant)
{
    struct whitening step = {0};
    double residual = 0, squares = 0;
    *log_determinant = 0;
    PW_EACH (const struct pw_equation, row, equations->rows) {
        step = whiten(row, step);
        residual = row->residual + step.carry * residual;
        squares += residual * residual / step.variance;
        *log_determinant += log(step.variance);
    }
    return squares;
}

struct pw_system *pw_system_create(int size)
{
    struct pw_system *system = g_new(struct pw_system, 1);
    *system = (struct pw_system){size, g_new0(double, cell(size, size, 0)),
                                 g_new0(double, (size_t)size), g_new0(double, (size_t)size)};
    return system;
}

void pw_system_destroy(struct pw_system *system)
{
    if (!system)
        return;
    g_free(system->gram);
    g_free(system->moments);
    g_free(system->solution);
    g_free(system);
}

void pw_system_add(struct pw_system *system, const struct pw_system *other)
{
    for (int i = 0; i < other->size; i++)
        pw_add_multiple(system->gram + cell(system->size, i, 0), 1,
                        other->gram + cell(other->size, i, 0), (size_t)other->size);
    pw_add_multiple(system->moments, 1, other->moments, (size_t)other->size);
}

void pw_system_observe(struct pw_system *system, const struct pw_summand *summands, size_t count,
                       double value, double variance)
{
    for (const struct pw_summand *a = summands; a < summands + count; a++) {
        double weighted = a->factor / variance;
        double *row = system->gram + cell(system->size, a->unknown, 0);
        system->moments[a->unknown] += weighted * value;
        for (const struct pw_summand *b = summands; b < summands + count; b++)
            row[b->unknown] += weighted * b->factor;
    }
}

static void make_symmetric(double *matrix, int size)
{
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            matrix[cell(size, i, j)] = matrix[cell(size, j, i)] =
                (matrix[cell(size, i, j)] + matrix[cell(size, j, i)]) / 2;
}

/* Loops over this many become vector instructions at -O2, and need no code for a remainder. */
enum { BLOCK = 4 };

static inline void add_blocks(double *restrict sum, double factor, const double *restrict values,
                              size_t count)
{
    for (size_t block = 0; block < count; block += BLOCK)
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK; i++)
            sum[block + i] += factor * values[block + i];
}

static inline void carry_over(double *values, double carry, size_t count)
{
    static const double UNDERFLOW_GUARD = 1e-100; /* denormal numbers are slow */
    for (size_t block = 0; block < count; block += BLOCK)
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK; i++)
            values[block + i] = values[block + i] * carry + UNDERFLOW_GUARD;
}

/* A row x has few summands, but as whitened, z = x + c z' with z' the last, it has all. Expanding
 * the sum of z z / variance leaves the symmetric part of the sum of weight x (x + 2 c z'), which
 * costs only the summands times the unknowns. */
void pw_system_observe_rows(struct pw_system *system, const struct pw_equations *equations,
                            size_t first, size_t end)
{
    size_t size = (size_t)system->size, count = end - first;
    struct pw_equation *rows = pw_equation_at(equations, first);
    g_autofree struct whitening *steps = g_new0(struct whitening, count + 1);
    for (size_t i = 0; i < count; i++)
        steps[i] = whiten(&rows[i], i ? steps[i - 1] : (struct whitening){0});
    for (size_t i = count; i-- > 0;)
        rows[i].weight = 1 / steps[i].variance +
                         (i + 1 < count ? pow(steps[i + 1].carry, 2) * rows[i + 1].weight : 0);

    /* The gram matrix and then the moments, with rows of whole blocks. */
    size_t width = (size + BLOCK - 1) / BLOCK * BLOCK;
    g_autofree double *whitened = g_new0(double, width);
    g_autofree double *sums = g_new0(double, (size + 1) * width);
    for (size_t i = 0; i <= size; i++)
        memcpy(sums + i * width, i < size ? system->gram + i * size : system->moments,
               size * sizeof *sums);
    double value = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pw_summand *begin = summands_of(equations, &rows[i]), *each;
        const struct pw_summand *stop = begin + rows[i].summand_count;
        carry_over(whitened, steps[i].carry, width);
        for (each = begin; each < stop; each++)
            whitened[each->unknown] += each->factor / 2;
        for (each = begin; each < stop; each++)
            add_blocks(sums + (size_t)each->unknown * width, 2 * rows[i].weight * each->factor,
                       whitened, width);
        for (each = begin; each < stop; each++)
            whitened[each->unknown] += each->factor / 2;
        value = rows[i].value + steps[i].carry * value;
        add_blocks(sums + size * width, value / steps[i].variance, whitened, width);
    }
    for (size_t i = 0; i <= size; i++)
        memcpy(i < size ? system->gram + i * size : system->moments, sums + i * width,
               size * sizeof *sums);
    make_symmetric(system->gram, system->size);
}

void pw_system_expect(struct pw_system *system, int unknown, double value, double deviation)
{
    pw_system_observe(system, &(struct pw_summand){unknown, 1}, 1, value, deviation * deviation);
}

static double *duplicate(const double *values, size_t count)
{
    return memcpy(g_new(double, count), values, count * sizeof *values);
}

/* Returns the Cholesky factor, or NULL. */
static double *factor_and_solve(struct pw_system *system)
{
    int size = system->size, info;
    g_autofree double *factor = duplicate(system->gram, cell(size, size, 0));
    g_autofree double *solution = duplicate(system->moments, (size_t)size);
    dpotrf_("L", &size, factor, &size, &info, 1);
    if (info != 0)
        return NULL;
    dpotrs_("L", &size, &(int){1}, factor, &size, solution, &size, &info, 1);
    for (int i = 0; i < size; i++)
        if (!isfinite(solution[i]))
            return NULL;
    memcpy(system->solution, solution, (size_t)size * sizeof *solution);
    return g_steal_pointer(&factor);
}

bool pw_system_solve(struct pw_system *system)
{
    g_autofree double *factor = factor_and_solve(system);
    return factor != NULL;
}

double *pw_system_covariance(struct pw_system *system)
{
    int size = system->size, info;
    g_autofree double *matrix = factor_and_solve(system);
    if (!matrix)
        return NULL;
    dpotri_("L", &size, matrix, &size, &info, 1);
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            matrix[cell(size, i, j)] = matrix[cell(size, j, i)];
    return info == 0 ? g_steal_pointer(&matrix) : NULL;
}
