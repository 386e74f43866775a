#include "analysis/figures/parts.h"

#include "analysis/attribute/rows/job_index.h"
#include "analysis/figures/wording.h"

#include <math.h>

bool pw_has_gpu_waits(const struct pw_job *job)
{
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        if (pw_is_gpu_wait(phase->call))
            return true;
    return false;
}

static const char *call_of_whole(const struct pw_job_phase *phase)
{
    return g_intern_string(pw_is_gpu_wait(phase->call) ? "" : phase->call);
}

static void add_count(GArray *counts, guint first, const struct pw_job_count *count)
{
    for (guint i = first; i < counts->len; i++) {
        if (PW_ROW(struct pw_job_count, counts, i)->event == count->event) {
            PW_ROW(struct pw_job_count, counts, i)->count += count->count;
            return;
        }
    }
    g_array_append_vals(counts, count, 1);
}

/* The counts and levels of the whole are the last of their tables. */
static void add_member(struct pw_folded_job *folded, struct pw_job_phase *whole,
                       const struct pw_job_phase *member)
{
    const struct pw_job *original = folded->original;
    struct pw_job *job = &folded->job;
    int64_t calls = pw_is_gpu_wait(member->call) ? whole->calls : member->calls;
    pw_add_phase_figures(whole, member);
    whole->calls = calls;
    whole->gpu_idle_seconds += member->gpu_idle_seconds;
    whole->gpu_idle_joules += member->gpu_idle_joules;
    for (int i = 0; i < member->count_count; i++)
        add_count(job->counts, (guint)whole->first_count,
                  PW_ROW(struct pw_job_count, original->counts, member->first_count + i));
    for (int i = 0; i < member->level_count; i++)
        pw_add_level(job->levels, (guint)whole->first_level,
                     PW_ROW(struct pw_job_level, original->levels, member->first_level + i));
    whole->count_count = (int32_t)job->counts->len - whole->first_count;
    whole->level_count = (int32_t)job->levels->len - whole->first_level;
}

/* Frees the members, or keeps those that are parts. */
static void append_whole(struct pw_folded_job *folded, GArray *table, GPtrArray *members,
                         GPtrArray *parts)
{
    const struct pw_job_phase *first = members->pdata[0];
    struct pw_job_phase whole = {.rank = first->rank,
                                 .region = first->region,
                                 .call = call_of_whole(first),
                                 .first_count = (int32_t)folded->job.counts->len,
                                 .first_level = (int32_t)folded->job.levels->len};
    for (guint i = 0; i < members->len; i++)
        add_member(folded, &whole, members->pdata[i]);
    for (guint i = members->len; i-- > 0;)
        if (!pw_is_gpu_wait(((const struct pw_job_phase *)members->pdata[i])->call))
            g_ptr_array_remove_index(members, i);
    g_array_append_val(table, whole);
    g_ptr_array_add(parts, members);
}

/* Appends the wholes to the table, and their parts to `parts`. rows, if not NULL, gets the place
 * of each phase's whole among them. */
static void fold(struct pw_folded_job *folded, const struct pw_job_phase *phases, guint count,
                 GArray *table, GPtrArray *parts, int *rows)
{
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        int row = pw_number_of(numbering, phases[i].region, call_of_whole(&phases[i]));
        if (row == (int)groups->len)
            g_ptr_array_add(groups, g_ptr_array_new());
        g_ptr_array_add(groups->pdata[row], (void *)&phases[i]);
        if (rows)
            rows[i] = row;
    }
    for (guint i = 0; i < groups->len; i++)
        append_whole(folded, table, groups->pdata[i], parts);
}

/* What the fit takes from a wait it gives to the code around it, so the sum of their bars can be
 * far too wide. The bar of a larger sum is a second bound. */
static void narrow_bar(struct pw_job_phase *whole, double sum_joules, double sum_error)
{
    if (sum_error > 0)
        whole->joules_error =
            fmin(whole->joules_error, sum_error + fmax(sum_joules - whole->joules, 0));
}

static void narrow_bars(struct pw_folded_job *folded)
{
    struct pw_job *job = &folded->job;
    PW_EACH (struct pw_job_phase, whole, job->phases) {
        if (!pw_parts_of(folded, whole))
            continue;
        narrow_bar(whole, job->rank_joules, job->rank_joules_error);
        if (whole->region >= 0)
            narrow_bar(whole, PW_ROW(struct pw_job_region, job->regions, whole->region)->joules,
                       PW_ROW(struct pw_job_region, job->regions, whole->region)->joules_error);
    }
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        for (int i = rank->first_phase; i < rank->first_phase + rank->phase_count; i++) {
            struct pw_job_phase *whole = PW_ROW(struct pw_job_phase, job->rank_phases, i);
            if (pw_parts_of(folded, whole))
                narrow_bar(whole, rank->joules, rank->joules_error);
        }
    }
}

/* Once the table has stopped growing. Takes over the lists. */
static void index_parts(struct pw_folded_job *folded, const GArray *table, GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        GPtrArray *own = parts->pdata[i];
        if (own->len > 0)
            g_hash_table_insert(folded->parts, PW_ROW(struct pw_job_phase, table, i), own);
        else
            g_ptr_array_unref(own);
    }
    g_ptr_array_set_size(parts, 0);
}

static int by_place(const void *left, const void *right)
{
    const struct pw_job_share *a = left, *b = right;
    if (a->rank != b->rank)
        return (a->rank > b->rank) - (a->rank < b->rank);
    return a->phase != b->phase ? a->phase - b->phase : a->function - b->function;
}

static GArray *fold_functions(const GArray *shares, const int *rows)
{
    g_autoptr(GArray) moved =
        g_array_append_vals(PW_ARRAY_OF(struct pw_job_share), shares->data, shares->len);
    GArray *folded = PW_ARRAY_OF(struct pw_job_share);
    PW_EACH (struct pw_job_share, share, moved)
        share->phase = rows[share->phase];
    g_array_sort(moved, by_place);
    struct pw_job_share *last = NULL;
    PW_EACH (const struct pw_job_share, share, moved) {
        if (!last || by_place(last, share) != 0) {
            PW_APPEND(folded, struct pw_job_share, share->rank, share->phase, share->function);
            last = PW_ROW(struct pw_job_share, folded, folded->len - 1);
        }
        last->seconds += share->seconds;
        last->joules += share->joules;
    }
    return folded;
}

static void fold_job(struct pw_folded_job *folded)
{
    const struct pw_job *original = folded->original;
    struct pw_job *job = &folded->job;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autofree int *rows = g_new0(int, original->phases->len);
    folded->parts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    job->phases = PW_ARRAY_OF(struct pw_job_phase);
    job->rank_phases = PW_ARRAY_OF(struct pw_job_phase);
    job->counts = PW_ARRAY_OF(struct pw_job_count);
    job->levels = PW_ARRAY_OF(struct pw_job_level);
    job->ranks = g_array_append_vals(PW_ARRAY_OF(struct pw_job_rank), original->ranks->data,
                                     original->ranks->len);
    fold(folded, (void *)original->phases->data, original->phases->len, job->phases, parts, rows);
    index_parts(folded, job->phases, parts);
    PW_EACH (struct pw_job_rank, rank, job->ranks) {
        int first = (int)job->rank_phases->len;
        if (rank->phase_count > 0)
            fold(folded, PW_ROW(struct pw_job_phase, original->rank_phases, rank->first_phase),
                 (guint)rank->phase_count, job->rank_phases, parts, NULL);
        rank->first_phase = first;
        rank->phase_count = (int)job->rank_phases->len - first;
    }
    index_parts(folded, job->rank_phases, parts);
    narrow_bars(folded);
    job->phase_functions = fold_functions(original->phase_functions, rows);
    job->rank_functions = fold_functions(original->rank_functions, rows);
    job->frames = PW_ARRAY_OF(struct pw_job_frame); /* stacks are only shown to people */
}

bool pw_is_sleep(const struct pw_job *job, int site)
{
    return site >= 0 && strcmp(pw_io_site_of(job, site)->kind, PW_SLEEP_KIND) == 0;
}

bool pw_is_file_io(const struct pw_job *job, int site)
{
    return site >= 0 && !pw_is_sleep(job, site);
}

const char *pw_io_name(const struct pw_job *job, int site)
{
    return pw_is_sleep(job, site) ? "sleep" : "file I/O";
}

const char *pw_io_part_name(const struct pw_job *job, const struct pw_job_io *part)
{
    const char *name = pw_intern_printf("(%s)", pw_io_name(job, part->site));
    return pw_phase_name(job->regions,
                         &(struct pw_job_phase){.region = part->region, .call = name});
}

void pw_add_io(struct pw_job_io *sum, const struct pw_job_io *io)
{
    pw_add_count(&sum->calls, io->calls);
    pw_add_count(&sum->bytes_read, io->bytes_read);
    pw_add_count(&sum->bytes_written, io->bytes_written);
    sum->seconds += io->seconds;
    sum->joules += io->joules;
    sum->joules_error += io->joules_error;
}

static int by_phase(const struct pw_job_io *part, int rank, int region)
{
    return part->rank != rank ? (part->rank > rank) - (part->rank < rank) : part->region - region;
}

static int by_io_part(const void *left, const void *right, void *job)
{
    const struct pw_job_io *a = left, *b = right;
    int order = by_phase(a, b->rank, b->region);
    return order ? order : pw_is_sleep(job, a->site) - pw_is_sleep(job, b->site);
}

GArray *pw_io_parts(const struct pw_job *job, bool has_ranks)
{
    const GArray *all = job->waits.io;
    GArray *parts = g_array_append_vals(PW_ARRAY_OF(struct pw_job_io), all->data, all->len);
    PW_EACH (struct pw_job_io, part, parts)
        part->rank = -1;
    g_array_append_vals(parts, all->data, has_ranks ? all->len : 0);
    g_array_sort_with_data(parts, by_io_part, (void *)job);
    struct pw_job_io *rows = (void *)parts->data;
    guint kept = 0;
    for (guint i = 0; i < parts->len; i++) {
        if (kept > 0 && by_io_part(&rows[kept - 1], &rows[i], (void *)job) == 0)
            pw_add_io(&rows[kept - 1], &rows[i]);
        else
            rows[kept++] = rows[i];
    }
    return g_array_set_size(parts, kept);
}

const struct pw_job_io *pw_io_parts_of(const struct pw_folded_job *folded,
                                       const struct pw_job_phase *phase, guint *count)
{
    const GArray *parts = folded->io_parts;
    const struct pw_job_io *rows = (const void *)parts->data;
    guint first = 0, end = *phase->call ? 0 : parts->len;
    for (guint high = end; first < high;) {
        guint middle = (first + high) / 2;
        if (by_phase(&rows[middle], phase->rank, phase->region) < 0)
            first = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; first + *count < end; ++*count)
        if (by_phase(&rows[first + *count], phase->rank, phase->region) != 0)
            break;
    return *count ? rows + first : NULL;
}

struct pw_folded_job pw_fold_parts(const struct pw_job *job)
{
    struct pw_folded_job folded = {*job, job, .io_parts = pw_io_parts(job, true)};
    if (pw_has_gpu_waits(job))
        fold_job(&folded);
    return folded;
}

void pw_folded_job_clear(struct pw_folded_job *folded)
{
    PW_EACH_FIELD (field, &pw_job_schema)
        if (field->type == PW_TABLE &&
            pw_field_table(&folded->job, field) != pw_field_table(folded->original, field))
            g_array_unref(pw_field_table(&folded->job, field));
    g_clear_pointer(&folded->io_parts, g_array_unref);
    g_clear_pointer(&folded->parts, g_hash_table_unref);
}

const GPtrArray *pw_parts_of(const struct pw_folded_job *folded, const struct pw_job_phase *phase)
{
    return folded->parts ? g_hash_table_lookup(folded->parts, phase) : NULL;
}
