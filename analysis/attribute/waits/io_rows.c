#include "analysis/attribute/waits/io_rows.h"

#include "analysis/attribute/sites/site_names.h"
#include "analysis/waits/io_sites.h"

#include <math.h>

/* A busy CPU is taken to draw in I/O what it draws in the rest of the phase, to within this. */
#define BUSY_POWER_ERROR 0.3

struct phase_use {
    double cpu_seconds, busy_joules;
    double io_seconds, long_seconds, sleep_seconds;
};

struct pw_io_rows {
    struct pw_job *job;
    struct pw_symbols *symbols;
    struct phase_use *uses; /* by row of rank_phases */
    GHashTable *site_numbering;
};

struct pw_io_rows *pw_io_rows_create(struct pw_job *job, struct pw_symbols *symbols)
{
    struct pw_io_rows *io = g_new(struct pw_io_rows, 1);
    *io = (struct pw_io_rows){job, symbols, g_new0(struct phase_use, job->rank_phases->len + 1),
                              pw_numbering_create()};
    return io;
}

void pw_io_rows_destroy(struct pw_io_rows *io)
{
    g_hash_table_unref(io->site_numbering);
    g_free(io->uses);
    g_free(io);
}

/* NULL for a user that is no phase. */
static struct phase_use *use_of(const struct pw_io_rows *io, const struct pw_rank_rows *rows,
                                const struct pw_user *user)
{
    return user->phase < 0 ? NULL : &io->uses[rows[user->rank_index].rank_phases[user->phase]];
}

void pw_io_rows_add_usage(struct pw_io_rows *io, const struct pw_rank_rows *rows,
                          const struct pw_usage *usage)
{
    for (guint user = 0; user < usage->users->len; user++) {
        struct phase_use *use = use_of(io, rows, pw_user_at(usage, user));
        if (use)
            use->cpu_seconds += pw_total_use(usage, user)[PW_RANK_CPU_S];
    }
}

void pw_io_rows_add_split(struct pw_io_rows *io, const struct pw_rank_rows *rows,
                          const struct pw_split *split)
{
    for (guint user = 0; user < split->usage->users->len; user++) {
        struct phase_use *use = use_of(io, rows, pw_user_at(split->usage, user));
        const double *total = pw_total_use(split->usage, user);
        double joules = pw_parts_sum(pw_model_predict(split->model, user, total));
        if (use && joules > 0)
            use->busy_joules += split->joules[user] *
                                (1 - split->model->static_watts * total[PW_RANK_HELD_S] / joules);
    }
}

int pw_own_phase(const struct pw_rank *rank, int phase)
{
    for (guint i = 0; phase < 0 && i < rank->phases->len; i++) {
        const struct pw_phase *own = PW_ROW(struct pw_phase, rank->phases, i);
        phase = own->region < 0 && !*own->call ? (int)i : phase;
    }
    return phase;
}

static bool is_sleep(const struct pw_io *own)
{
    return strcmp(own->kind, PW_SLEEP_KIND) == 0;
}

/* Threads share a phase's time, and so they do that of its parts. */
static double seconds_of(const struct pw_io *own, const struct pw_job_phase *phase)
{
    return own->thread_seconds > phase->seconds
               ? own->seconds * phase->seconds / own->thread_seconds
               : own->seconds;
}

static double long_share(const struct pw_io *own)
{
    return own->seconds > 0 ? fmin(own->long_seconds / own->seconds, 1) : 0;
}

/* Of the time in long calls for files. */
static double blocked_share(const struct phase_use *use, const struct pw_job_phase *phase,
                            double scale)
{
    double blocked_seconds = phase->seconds - use->cpu_seconds - scale * use->sleep_seconds;
    return use->long_seconds > 0 ? CLAMP(blocked_seconds / (scale * use->long_seconds), 0, 1) : 0;
}

static void add_figures(struct pw_job_io *row, const struct pw_io *own,
                        const struct pw_job_phase *phase, const struct phase_use *use)
{
    double part_seconds = use->io_seconds + use->sleep_seconds;
    double scale = part_seconds > phase->seconds ? phase->seconds / part_seconds : 1;
    row->seconds = scale * seconds_of(own, phase);
    if (!(row->seconds > 0))
        return;
    double cpu_seconds =
        is_sleep(own) ? 0 : row->seconds * (1 - blocked_share(use, phase, scale) * long_share(own));
    double io_cpu_seconds =
        scale * (use->io_seconds - blocked_share(use, phase, scale) * use->long_seconds);
    double busy_joules = CLAMP(use->busy_joules, 0, phase->joules);
    double own_busy_joules =
        cpu_seconds > 0 ? busy_joules * cpu_seconds / fmax(use->cpu_seconds, io_cpu_seconds) : 0;
    row->joules = own_busy_joules + (phase->joules - busy_joules) * row->seconds / phase->seconds;
    if (row->joules > 0)
        row->joules_error =
            hypot(phase->joules_error * row->joules / phase->joules,
                  BUSY_POWER_ERROR * fmin(own_busy_joules, busy_joules - own_busy_joules));
}

static int site_of(struct pw_io_rows *io, const struct pw_rank *rank, const struct pw_io *own)
{
    struct pw_job_site place = {.function = "", .file = "", .module = ""};
    if (own->module >= 0)
        place = pw_name_site(io->symbols,
                             PW_ROW(struct pw_site_module, rank->site_modules, own->module),
                             own->offset);
    struct pw_job_io_site site = {is_sleep(own) ? PW_SLEEP_KIND : PW_FILE_IO_KIND,
                                  own->call,
                                  place.function,
                                  place.file,
                                  place.module,
                                  place.line,
                                  own->offset};
    return pw_io_site_row(io->job->waits.io_sites, io->site_numbering, &site);
}

/* Its row of rank_phases, or -1 if the rank has no such phase outside calls. */
static int phase_of(const struct pw_rank *rank, const struct pw_rank_rows *rows,
                    const struct pw_io *own)
{
    int phase = pw_own_phase(rank, own->phase);
    return phase < 0 || *PW_ROW(struct pw_phase, rank->phases, phase)->call
               ? -1
               : rows->rank_phases[phase];
}

int *pw_attribute_io(struct pw_io_rows *io, const struct pw_rank *rank,
                     const struct pw_rank_rows *rows)
{
    const struct pw_job_phase *phases = (const void *)io->job->rank_phases->data;
    int *sites = g_new(int, rank->io->len + 1);
    PW_EACH (const struct pw_io, own, rank->io) {
        int phase = phase_of(rank, rows, own);
        if (phase < 0)
            continue;
        struct phase_use *use = &io->uses[phase];
        double seconds = seconds_of(own, &phases[phase]);
        *(is_sleep(own) ? &use->sleep_seconds : &use->io_seconds) += seconds;
        use->long_seconds += is_sleep(own) ? 0 : seconds * long_share(own);
    }
    for (guint i = 0; i < rank->io->len; i++) {
        const struct pw_io *own = PW_ROW(struct pw_io, rank->io, i);
        int phase = phase_of(rank, rows, own);
        sites[i] = site_of(io, rank, own);
        if (phase < 0 || own->calls == 0)
            continue;
        struct pw_job_io row = {rank->rank, phases[phase].region, sites[i],
                                own->calls, own->bytes_read,      own->bytes_written};
        add_figures(&row, own, &phases[phase], &io->uses[phase]);
        g_array_append_val(io->job->waits.io, row);
    }
    return sites;
}
