#include "analysis/model/fit/roles.h"

#include "analysis/model/constants.h"

/* As its first rank shows it. */
struct role {
    const char *program;
    GSList *calls; /* struct pw_phase: those made from the region itself */
    int rank_count;
};

/* Of one phase. */
struct roles {
    int count;
    struct role each[MAX_ROLES];
};

static double count_calls(const GSList *calls, const char *name)
{
    for (; calls; calls = calls->next)
        if (strcmp(((const struct pw_phase *)calls->data)->call, name) == 0)
            return (double)((const struct pw_phase *)calls->data)->calls;
    return 0;
}

/* Whether many of its calls are of functions that the other hardly calls. */
static bool has_own_calls(const struct role *role, const struct role *other)
{
    double all = 0, own = 0;
    for (const GSList *at = role->calls; at; at = at->next) {
        const struct pw_phase *phase = at->data;
        double count = (double)phase->calls;
        all += count;
        own += count_calls(other->calls, phase->call) < RARE_CALL_SHARE * count ? count : 0;
    }
    return own >= LEAST_OWN_CALLS && own > LEAST_OWN_CALL_SHARE * all;
}

static bool has_same_program(const struct role *a, const struct role *b)
{
    return strcmp(a->program, b->program) == 0;
}

static bool is_alike(const struct role *a, const struct role *b)
{
    return has_same_program(a, b) && !has_own_calls(a, b) && !has_own_calls(b, a);
}

/* Adds the role unless it is known. Once there are too many, it counts as the last. */
static int join_role(struct roles *roles, struct role own)
{
    int number = 0;
    while (number < MIN(roles->count, MAX_ROLES - 1) && !is_alike(&roles->each[number], &own))
        number++;
    if (number == roles->count)
        roles->each[roles->count++] = (struct role){own.program, g_slist_copy(own.calls)};
    roles->each[number].rank_count++;
    return number;
}

/* A single rank with calls of its own, such as one that gathers results, mostly computes what the
 * others do. So it goes with the largest role of its program. */
static int settled_role(const struct roles *roles, int number)
{
    const struct role *each = roles->each;
    int largest = number;
    for (int other = roles->count - 1; each[number].rank_count == 1 && other >= 0; other--)
        if (has_same_program(&each[other], &each[number]) &&
            each[other].rank_count >= each[largest].rank_count)
            largest = other;
    return largest;
}

static void free_roles(void *pointer)
{
    struct roles *roles = pointer;
    for (int i = 0; i < roles->count; i++)
        g_slist_free(roles->each[i].calls);
    g_free(roles);
}

static struct roles *roles_of(GHashTable *by_key, const struct pw_phase *phase)
{
    struct roles *roles = g_hash_table_lookup(by_key, GINT_TO_POINTER(phase->key));
    if (!roles)
        g_hash_table_insert(by_key, GINT_TO_POINTER(phase->key), roles = g_new0(struct roles, 1));
    return roles;
}

static void add_call(GSList **calls, struct pw_phase *phase)
{
    if (g_slist_length(*calls) < MOST_COMPARED_CALLS)
        *calls = g_slist_prepend(*calls, phase);
}

static guint8 *join_roles(GHashTable *by_key, const struct pw_rank *rank)
{
    const char *program = pw_program_of_rank(rank);
    guint8 *numbers = g_malloc0(rank->phases->len + 1), *number = numbers;
    g_autofree GSList **calls = g_new0(GSList *, rank->regions->len + 1); /* by region plus 1 */
    PW_EACH (struct pw_phase, phase, rank->phases)
        if (*phase->call)
            add_call(&calls[phase->region + 1], phase);
    PW_EACH (const struct pw_phase, phase, rank->phases) {
        struct role own = {program, calls[phase->region + 1]};
        *number++ = *phase->call ? 0 : (guint8)join_role(roles_of(by_key, phase), own);
    }
    for (guint i = 0; i <= rank->regions->len; i++)
        g_slist_free(calls[i]);
    return numbers;
}

static void settle_roles(GHashTable *by_key, const struct pw_rank *rank, guint8 *numbers)
{
    for (guint i = 0; i < rank->phases->len; i++) {
        const struct pw_phase *phase = PW_ROW(struct pw_phase, rank->phases, i);
        if (!*phase->call)
            numbers[i] = (guint8)settled_role(roles_of(by_key, phase), numbers[i]);
    }
}

GPtrArray *pw_find_roles(const struct pw_record *record)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(NULL, NULL, NULL, free_roles);
    GPtrArray *numbers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(numbers, (int)record->ranks->len);
    PW_EACH_RANK (rank, record)
        numbers->pdata[rank->rank_index] = join_roles(by_key, rank);
    PW_EACH_RANK (rank, record)
        settle_roles(by_key, rank, numbers->pdata[rank->rank_index]);
    return numbers;
}
