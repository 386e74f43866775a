#include "analysis/attribute/iterations.h"

#include "analysis/attribute/loop.h"
#include "common/clock.h"

#include <math.h>

/* Within a piece, power is taken to be steady for as long as the rank lived. */
static double joules_until(const struct pw_rank *rank, const GArray *pieces, double seconds)
{
    double joules = 0;
    PW_EACH (const struct pw_piece, piece, pieces) {
        double start = pw_seconds(MAX(piece->start_ns, rank->start_ns));
        double end = pw_seconds(MIN(piece->end_ns, rank->end_ns));
        if (seconds > start)
            joules += piece->joules * (seconds < end ? (seconds - start) / (end - start) : 1);
    }
    return joules;
}

static void add_stages(struct pw_job_rank *row, const struct pw_rank *rank, const GArray *pieces,
                       const struct pw_loop *loop)
{
    double born = pw_seconds(rank->start_ns), ended = MAX(pw_seconds(rank->end_ns), born);
    double start = CLAMP(loop->start_seconds, born, ended),
           end = CLAMP(loop->end_seconds, start, ended);
    row->setup_seconds = start - born;
    row->loop_seconds = end - start;
    row->teardown_seconds = ended - end;
    row->setup_joules = joules_until(rank, pieces, start);
    row->loop_joules = fmax(joules_until(rank, pieces, end) - row->setup_joules, 0);
    row->teardown_joules = fmax(row->joules - row->setup_joules - row->loop_joules, 0);
}

/* Neighbouring stretches share a bin and its noise, so they are judged in blocks. Student's t is
 * for 99%, since a large job has many ranks. */
enum { DRIFT_BLOCKS = 8, LEAST_DRIFT_BLOCKS = 4 };
static const double T_POINTS[DRIFT_BLOCKS - LEAST_DRIFT_BLOCKS + 1] = {9.92, 5.84, 4.60, 4.03,
                                                                       3.71};
static const double LEAST_DRIFT_ERROR = 0.02;

struct pw_drift pw_drift_of(const struct pw_job_stretch *stretches, int count)
{
    int blocks = MIN(count, DRIFT_BLOCKS);
    double x[DRIFT_BLOCKS] = {0}, y[DRIFT_BLOCKS] = {0}, mean_x = 0, mean_y = 0;
    for (int block = 0; block < blocks; block++) {
        int first = block * count / blocks, end = (block + 1) * count / blocks;
        for (int i = first; i < end; i++)
            y[block] += stretches[i].joules_per_iteration / (end - first);
        x[block] = (first + end) / 2.0 / count;
        mean_x += x[block] / blocks;
        mean_y += y[block] / blocks;
    }
    if (blocks < LEAST_DRIFT_BLOCKS || !(mean_y > 0))
        return (struct pw_drift){0, 1};
    double xx = 0, xy = 0, yy = 0;
    for (int block = 0; block < blocks; block++) {
        xx += pow(x[block] - mean_x, 2);
        xy += (x[block] - mean_x) * (y[block] - mean_y);
        yy += pow(y[block] - mean_y, 2);
    }
    double rise = xy / xx / mean_y;
    double deviation = sqrt(fmax(yy - xy * xy / xx, 0) / (blocks - 2) / xx) / mean_y;
    double error = fmax(T_POINTS[blocks - LEAST_DRIFT_BLOCKS] * deviation, LEAST_DRIFT_ERROR);
    return (struct pw_drift){fabs(rise) > error ? rise : 0, error};
}

static void add_stretches(struct pw_job *job, struct pw_job_rank *row, const struct pw_rank *rank,
                          const GArray *pieces, const struct pw_loop *loop)
{
    const struct pw_edge *marker = loop->marker;
    double iterations = loop->iterations_per_passage * (double)marker->stride;
    row->first_stretch = (int32_t)job->stretches->len;
    row->stretch_count =
        loop->has_progress ? (int32_t)((pw_edge_passages(marker) - 1) / marker->stride) : 0;
    double before = joules_until(rank, pieces, marker->checkpoint_seconds[0]);
    for (int i = 0; i < row->stretch_count; i++) {
        double after = joules_until(rank, pieces, marker->checkpoint_seconds[i + 1]);
        PW_APPEND(job->stretches, struct pw_job_stretch, llround(i * iterations),
                  fmax(after - before, 0) / iterations);
        before = after;
    }
    if (row->stretch_count > 0) {
        struct pw_drift drift = pw_drift_of(
            PW_ROW(struct pw_job_stretch, job->stretches, row->first_stretch), row->stretch_count);
        row->drift = drift.share;
        row->drift_error = drift.error;
    }
    double between = joules_until(rank, pieces, marker->last_seconds) -
                     joules_until(rank, pieces, marker->first_seconds);
    row->joules_per_iteration =
        fmax(between, 0) / (loop->iterations_per_passage * (double)(pw_edge_passages(marker) - 1));
}

void pw_add_iterations(struct pw_job *job, const struct pw_rank *rank,
                       const struct pw_rank_rows *rows)
{
    struct pw_loop loop;
    if (!pw_find_loop(rank, &loop))
        return;
    struct pw_job_rank *row = PW_ROW(struct pw_job_rank, job->ranks, rows->rank);
    row->iterations = loop.iterations;
    row->iterations_exact = loop.exact;
    row->loop_call = loop.marker->call;
    add_stages(row, rank, rows->pieces, &loop);
    add_stretches(job, row, rank, rows->pieces, &loop);
}
