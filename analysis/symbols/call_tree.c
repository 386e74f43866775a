#include "analysis/symbols/call_tree.h"

#include <string.h>

static struct pw_job_frame *frame_at(const struct pw_job *job, int row)
{
    return PW_ROW(struct pw_job_frame, job->frames, row);
}

static const char *name_of(const struct pw_job *job, const struct pw_job_frame *frame)
{
    return PW_ROW(struct pw_job_function, job->functions, frame->function)->name;
}

/* For each frame, whether that mark is at its root and `unless` is not on the way. */
static bool *frames_below(const struct pw_job *job, const char *mark, const char *unless)
{
    bool *is_below = g_new0(bool, job->frames->len + 1);
    for (int i = 0; i < (int)job->frames->len; i++) {
        const struct pw_job_frame *frame = frame_at(job, i);
        const char *name = name_of(job, frame);
        is_below[i] = frame->parent < 0 ? strcmp(name, mark) == 0
                                        : is_below[frame->parent] && strcmp(name, unless) != 0;
    }
    return is_below;
}

/* Below a mark there is one address, with what is inlined there, and perhaps the kernel. */
static bool ends_alike(const struct pw_job *job, int marked, int other)
{
    for (; frame_at(job, marked)->parent >= 0; marked = frame_at(job, marked)->parent) {
        if (other < 0 || frame_at(job, other)->function != frame_at(job, marked)->function)
            return false;
        other = frame_at(job, other)->parent;
    }
    return true;
}

static void *key_of(const struct pw_job_frame *frame)
{
    return GSIZE_TO_POINTER((uint64_t)frame->function << 32 | (uint32_t)frame->phase);
}

static void lend(struct pw_job *job, int marked, const GArray *candidates)
{
    struct pw_job_frame *own = frame_at(job, marked);
    double seconds = 0;
    PW_EACH (const int, row, candidates)
        seconds += ends_alike(job, marked, *row) ? frame_at(job, *row)->seconds : 0;
    if (seconds == 0)
        return;
    PW_EACH (const int, row, candidates) {
        struct pw_job_frame *other = frame_at(job, *row);
        double share = ends_alike(job, marked, *row) ? other->seconds / seconds : 0;
        other->seconds += share * own->seconds;
        other->joules += share * own->joules;
    }
    own->seconds = own->joules = 0;
}

void pw_lend_callers(struct pw_job *job)
{
    g_autofree bool *is_marked = frames_below(job, PW_NOT_UNWOUND, "");
    g_autoptr(GHashTable) unwound =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (int i = 0; i < (int)job->frames->len; i++) {
        if (is_marked[i] || frame_at(job, i)->seconds <= 0)
            continue;
        void *key = key_of(frame_at(job, i));
        if (!g_hash_table_contains(unwound, key))
            g_hash_table_insert(unwound, key, PW_ARRAY_OF(int));
        g_array_append_val(g_hash_table_lookup(unwound, key), i);
    }
    for (int i = 0; i < (int)job->frames->len; i++) {
        const GArray *candidates = g_hash_table_lookup(unwound, key_of(frame_at(job, i)));
        if (is_marked[i] && candidates)
            lend(job, i, candidates);
    }
}

/* A group that comes up twice in a stack, as by recursion, counts once. */
double *pw_joules_with_callees(const struct pw_job *job, const int *groups)
{
    double *joules = g_new0(double, job->functions->len + 1);
    g_autofree int *counted_for = g_new0(int, job->functions->len + 1); /* a frame, plus 1 */
    for (int i = 0; i < (int)job->frames->len; i++) {
        for (int at = i; at >= 0 && frame_at(job, i)->joules > 0; at = frame_at(job, at)->parent) {
            int function = frame_at(job, at)->function;
            int group = groups ? groups[function] : function;
            joules[group] += counted_for[group] == i + 1 ? 0 : frame_at(job, i)->joules;
            counted_for[group] = i + 1;
        }
    }
    return joules;
}

double pw_joules_below(const struct pw_job *job, const char *mark)
{
    g_autofree bool *is_below = frames_below(job, mark, "main");
    double joules = 0;
    for (int i = 0; i < (int)job->frames->len; i++)
        joules += is_below[i] ? frame_at(job, i)->joules : 0;
    return joules;
}
