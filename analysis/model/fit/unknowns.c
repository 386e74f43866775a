#include "analysis/model/fit/unknowns.h"

#include <math.h>

int pw_add_unknown(struct pw_unknowns *unknowns, const struct pw_term *term)
{
    g_ptr_array_add(unknowns->terms, (void *)term);
    return (int)unknowns->terms->len - 1;
}

/* A term gets an unknown for a phase, a group or an event once a user has a factor for it. */
static void add_term(struct pw_unknowns *unknowns, GHashTable *numbers, const struct pw_term *term,
                     int owner, double factor)
{
    static const double ROUNDING = 1e-9;
    if (fabs(factor) < ROUNDING)
        return;
    void *key = GSIZE_TO_POINTER((size_t)owner * (size_t)pw_term_count + (size_t)(term - pw_terms));
    int unknown = GPOINTER_TO_INT(g_hash_table_lookup(numbers, key)); /* 0 is of the state */
    if (!unknown)
        g_hash_table_insert(numbers, key,
                            GINT_TO_POINTER(unknown = pw_add_unknown(unknowns, term)));
    if (term->is_measured)
        unknowns->measured[owner] = unknown;
    PW_APPEND(unknowns->summands, struct pw_summand, unknown, factor);
}

static void add_user(struct pw_unknowns *unknowns, GHashTable *numbers, enum pw_meter_kind kind,
                     const struct pw_traits *user)
{
    double scale = pw_core_factor(user);
    for (const struct pw_term *term = pw_terms; term < pw_terms + pw_term_count; term++) {
        int first = user->of_scope[term->scope];
        int end = term->scope == PW_PER_EVENT ? unknowns->usage->width - PW_RANK_EVENTS : first + 1;
        if (!term->of_user || !(term->meters & 1U << kind) || first < 0)
            continue;
        for (int owner = first; owner < end; owner++)
            add_term(unknowns, numbers, term, owner, scale * term->of_user(user, owner));
    }
}

static void add_users(struct pw_unknowns *unknowns, enum pw_meter_kind kind)
{
    const struct pw_usage *usage = unknowns->usage;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (size_t user = 0; user < usage->users->len; user++) {
        guint first = unknowns->summands->len;
        if (user == PW_OTHER_USER || pw_user_at(usage, user)->recorded)
            add_user(unknowns, numbers, kind, &unknowns->traits.of_user[user]);
        PW_APPEND(unknowns->effects, struct pw_effects, first, unknowns->summands->len - first,
                  pw_busy_cpus(usage, user));
    }
}

static void add_mean(struct pw_unknowns *unknowns, const GArray *users, struct pw_sum *sum)
{
    double seconds = LEAST_POOLED_SECONDS, cpu_seconds = LEAST_POOLED_SECONDS;
    sum->count = 0;
    PW_EACH (const int, user, users) {
        double own = pw_user_at(unknowns->usage, (size_t)*user)->recorded->seconds;
        double busy = own * pw_busy_cpus(unknowns->usage, (size_t)*user);
        pw_add_effects(unknowns, *user, busy, sum);
        seconds += own;
        cpu_seconds += busy;
    }
    PW_APPEND(unknowns->effects, struct pw_effects, unknowns->summands->len, (guint)sum->count,
              cpu_seconds / seconds);
    for (size_t i = 0; i < sum->count; i++)
        PW_APPEND(unknowns->summands, struct pw_summand, sum->summands[i].unknown,
                  sum->summands[i].factor / cpu_seconds);
}

static void add_means(struct pw_unknowns *unknowns)
{
    g_autoptr(GArray) all = PW_ARRAY_OF(int);
    struct pw_sum sum;
    pw_sum_init(&sum, (int)unknowns->terms->len);
    PW_EACH (const struct pw_phase_group, group, unknowns->groups.list) {
        add_mean(unknowns, group->users, &sum);
        g_array_append_vals(all, group->users->data, group->users->len);
    }
    add_mean(unknowns, all, &sum);
    pw_sum_clear(&sum);
}

int pw_effects_of_time(const struct pw_unknowns *unknowns, const struct pw_time *time)
{
    if (!unknowns->usage->cpu_per_phase)
        return time->phase;
    int user = pw_find_user(&unknowns->groups, time->rank_index, time->phase);
    if (user >= 0)
        return user;
    int group = pw_find_group(&unknowns->groups, time->phase);
    return group < 0 ? (int)unknowns->effects->len - 1 : (int)unknowns->usage->users->len + group;
}

void pw_unknowns_init(struct pw_unknowns *unknowns, const struct pw_usage *usage,
                      enum pw_meter_kind kind)
{
    *unknowns = (struct pw_unknowns){.usage = usage,
                                     .measured = g_new0(int, (size_t)usage->width),
                                     .terms = g_ptr_array_new(),
                                     .effects = PW_ARRAY_OF(struct pw_effects),
                                     .summands = PW_ARRAY_OF(struct pw_summand)};
    pw_phase_groups_init(&unknowns->groups, usage);
    pw_user_traits_init(&unknowns->traits, usage, &unknowns->groups);
    for (const struct pw_term *term = pw_terms; term->of_state; term++) {
        if (term->meters & 1U << kind) {
            unknowns->state_count = pw_add_unknown(unknowns, term) + 1;
            unknowns->static_count += term->is_static;
        }
    }
    add_users(unknowns, kind);
    add_means(unknowns);
    PW_EACH (struct pw_effects, effects, unknowns->effects)
        effects->may_block = fabs(effects->busy_cpus - round(effects->busy_cpus)) >= STEADY_CPUS;
}

void pw_unknowns_clear(struct pw_unknowns *unknowns)
{
    pw_phase_groups_clear(&unknowns->groups);
    pw_user_traits_clear(&unknowns->traits);
    g_free(unknowns->measured);
    g_ptr_array_unref(unknowns->terms);
    g_array_unref(unknowns->effects);
    g_array_unref(unknowns->summands);
}
