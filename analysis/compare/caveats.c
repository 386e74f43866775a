#include "analysis/compare/caveats.h"

#include "analysis/figures/wording.h"

#include <string.h>

static const double NOTABLE_OTHERS_SHARE = 0.05;

/* The run to check, and what it is compared with. */
struct subject {
    const struct pw_compared_run *run, *first;
    const GPtrArray *runs, *keys;
};

/* Each gives what is wrong with the run, to follow its name; or NULL. */
typedef const char *check(const struct subject *s);

static const char *estimate(const struct subject *s)
{
    bool only_has_gaps = s->run->has_gaps && !s->run->lacks_meter;
    if (strcmp(s->run->energy_kind, "measured") == 0 ||
        (strcmp(s->run->energy_kind, "mixed") == 0 && only_has_gaps))
        return NULL;
    const char *what = s->run->is_scaled ? "is an estimate that was scaled to an outside total"
                       : strcmp(s->run->energy_kind, "mixed") == 0 ? "is partly an estimate"
                                                                   : "is an estimate";
    for (guint i = 0; i < s->runs->len; i++) {
        const struct pw_compared_run *other = s->runs->pdata[i];
        if (strcmp(other->energy_kind, "measured") == 0)
            return pw_intern_printf("%s, but %s is measured: they cannot be compared", what,
                                    other->dir);
    }
    return pw_intern_printf("%s, which follows the CPUs' load and is blind to the kind of work",
                            what);
}

static const char *domains(const struct subject *s)
{
    return s->run->metered == s->first->metered
               ? NULL
               : pw_intern_printf("covers different domains (%s) than %s (%s), so their totals are "
                                  "not of the same thing",
                                  s->run->metered, s->first->dir, s->first->metered);
}

static const char *incomplete(const struct subject *s)
{
    return s->run->complete ? NULL : "is incomplete, so its energy and time may be too low";
}

static const char *gaps(const struct subject *s)
{
    return s->run->has_gaps ? "has gaps in its readings, whose energy is estimated or missing"
                            : NULL;
}

static const char *model(const struct subject *s)
{
    return strcmp(s->run->model, s->first->model) == 0
               ? NULL
               : pw_intern_printf("is split by the %s model, but %s by the %s one; --model makes "
                                  "them alike",
                                  s->run->model, s->first->dir, s->first->model);
}

static const char *neighbours(const struct subject *s)
{
    return s->run->others_share < NOTABLE_OTHERS_SHARE
               ? NULL
               : pw_intern_printf("has %.0f%% of its energy from other processes; --ranks-only "
                                  "leaves that out",
                                  100 * s->run->others_share);
}

static bool lacks_what_others_have(const struct subject *s, enum pw_item_kind kind)
{
    unsigned kinds = 0;
    for (guint i = 0; i < s->runs->len; i++)
        kinds |= ((const struct pw_compared_run *)s->runs->pdata[i])->item_kinds;
    return kinds & ~s->run->item_kinds & 1U << kind;
}

static const char *unsampled(const struct subject *s)
{
    return lacks_what_others_have(s, PW_FUNCTION_ITEM)
               ? "has no functions to compare: it was recorded without --sample-source"
               : NULL;
}

static const char *untraced(const struct subject *s)
{
    return lacks_what_others_have(s, PW_KERNEL_ITEM)
               ? "has no kernels to compare (--gpu-kernels), so its phases have the GPUs' energy "
                 "by when it was drawn, not by who launched the work"
               : NULL;
}

static const char *model_version(const struct subject *s)
{
    for (guint i = 0; i < s->runs->len; i++)
        if (((const struct pw_compared_run *)s->runs->pdata[i])->model_version >
            s->run->model_version)
            return "is split by an older version of the model, since its raw data is gone";
    return NULL;
}

static const char *untagged(const struct subject *s)
{
    for (guint i = 0; i < s->keys->len; i++)
        if (!pw_tag_of(s->run, s->keys->pdata[i]))
            return pw_intern_printf("lacks the tag '%s'", (const char *)s->keys->pdata[i]);
    return NULL;
}

static const char *copy(const struct subject *s)
{
    for (guint i = 0; s->keys->len > 0 && s->runs->pdata[i] != s->run; i++) {
        const struct pw_compared_run *other = s->runs->pdata[i];
        if (other->run_id == s->run->run_id && other->joules.value == s->run->joules.value)
            return pw_intern_printf("is the same run as %s, which makes its interval too narrow",
                                    other->dir);
    }
    return NULL;
}

static bool is_repeat_of(const struct subject *s, const struct pw_compared_run *other)
{
    for (guint i = 0; i < s->keys->len; i++)
        if (g_strcmp0(pw_tag_of(s->run, s->keys->pdata[i]), pw_tag_of(other, s->keys->pdata[i])) !=
            0)
            return false;
    return s->keys->len > 0;
}

static bool differ(const char *one, const char *other)
{
    return *one && *other && strcmp(one, other) != 0;
}

static const char *counted_difference(const char *noun, int count, int other_count)
{
    return pw_intern_printf("%s against %d; add %ss to --group-by", pw_plural(count, noun),
                            other_count, noun);
}

/* NULL if nothing that is known of both tells them apart. */
static const char *difference(const struct pw_compared_run *run,
                              const struct pw_compared_run *other)
{
    if (run->threads > 0 && other->threads > 0 && run->threads != other->threads)
        return pw_intern_printf("ranks of %s",
                                counted_difference("thread", run->threads, other->threads));
    if (run->ranks != other->ranks)
        return counted_difference("rank", run->ranks, other->ranks);
    if (run->nodes != other->nodes)
        return counted_difference("node", run->nodes, other->nodes);
    if (differ(run->omp_num_threads, other->omp_num_threads))
        return pw_intern_printf("threads set by OMP_NUM_THREADS=%s against %s",
                                run->omp_num_threads, other->omp_num_threads);
    if (differ(run->build_id, other->build_id))
        return "another build of the program";
    if (differ(run->loaded_modules, other->loaded_modules))
        return "other modules loaded";
    return differ(run->cpu_model, other->cpu_model) ? "another model of CPU" : NULL;
}

static const char *unlike_repeat(const struct subject *s)
{
    for (guint i = 0; s->runs->pdata[i] != s->run; i++) {
        const struct pw_compared_run *other = s->runs->pdata[i];
        if (is_repeat_of(s, other) && difference(s->run, other))
            return pw_intern_printf("is taken for a repeat of %s, but has %s", other->dir,
                                    difference(s->run, other));
    }
    return NULL;
}

static void run_check(check *test, const GPtrArray *runs, const GPtrArray *keys,
                      GPtrArray *warnings)
{
    const char *warning = NULL;
    guint count = 0;
    for (guint i = 0; i < runs->len; i++) {
        const struct pw_compared_run *run = runs->pdata[i];
        const char *trouble = test(&(struct subject){run, runs->pdata[0], runs, keys});
        if (trouble && count++ == 0)
            warning = pw_intern_printf("%s %s", run->dir, trouble);
    }
    if (warning)
        g_ptr_array_add(warnings,
                        (void *)pw_intern_printf("%s%s", warning, pw_and_more(count, "run")));
}

void pw_find_caveats(const GPtrArray *runs, const GPtrArray *keys, GPtrArray *warnings)
{
    static check *const checks[] = {estimate,      domains,    incomplete, gaps,
                                    model,         neighbours, unsampled,  untraced,
                                    model_version, untagged,   copy,       unlike_repeat};
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        run_check(checks[i], runs, keys, warnings);
}
