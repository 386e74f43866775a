#include "analysis/waits/blockers.h"

/* A shorter call is latency, whatever its partner does. */
#define SHORTEST_WAIT_SECONDS 5e-6
/* For the reading of clocks, even on one node. */
#define SLACK_SECONDS 5e-6
/* A snapshot may stand for a run of untimed calls of up to this length, and the timed one after. */
#define LONGEST_UNTIMED_SECONDS 500e-6
enum { MOST_TRIED = 16 };

typedef struct pw_rank_view view;

/* The members that are missing from one collective. */
struct gathering {
    int32_t group, syncs;
    const char *call;
    GPtrArray *missing; /* the latest first */
    bool has_unknown;
};

/* In a rank's list of those that have it as a partner. */
struct naming {
    view *by;
    int32_t next;
};

struct pw_blockers {
    view *views;
    int view_count, job_ranks, rank_limit;
    view **by_rank;
    GHashTable *members; /* by group: an array of views */
    double clock_error_seconds;

    /* Of the current instant. */
    GHashTable *gatherings;
    GArray *namings;
    int32_t *first_namings; /* by view */
    bool has_namings;
};

enum pw_call_role pw_role_of_call(const char *call)
{
    static const struct {
        const char *pattern;
        enum pw_call_role role;
    } roles[] = {
        {"^MPI_(Test|Iprobe|Improbe|Parrived|Request_get_status|Win_test)", PW_POLLS},
        {"^MPI_Wait", PW_COMPLETES},
        {"^MPI_(Barrier|Allreduce|Allgatherv?|Alltoall|Finalize)$", PW_SYNCHRONISES},
        {"^MPI_(I(?!nter)|Start|Bsend|Pready|Cancel|Request_free|Put|Get|Accumulate|Rput|Rget|"
         "Raccumulate|File_i|File_(read|write)(_at)?$|Comm_idup)|_init$",
         PW_NEVER_WAITS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (g_regex_match_simple(roles[i].pattern, call, G_REGEX_RAW, 0))
            return roles[i].role;
    return PW_BLOCKS;
}

static guint hash_gathering(const void *key)
{
    const struct gathering *gathering = key;
    return (guint)gathering->group ^ (guint)gathering->syncs << 8 ^ g_direct_hash(gathering->call);
}

static gboolean is_same_gathering(const void *left, const void *right)
{
    const struct gathering *a = left, *b = right;
    return a->group == b->group && a->syncs == b->syncs && a->call == b->call;
}

static void destroy_gathering(void *gathering)
{
    g_ptr_array_unref(((struct gathering *)gathering)->missing);
    g_free(gathering);
}

static GPtrArray *members_of(struct pw_blockers *blockers, int32_t group)
{
    GPtrArray *members = g_hash_table_lookup(blockers->members, GINT_TO_POINTER(group));
    if (!members)
        g_hash_table_insert(blockers->members, GINT_TO_POINTER(group), members = g_ptr_array_new());
    return members;
}

/* NULL if it has left no snapshots. */
static view *view_of(const struct pw_blockers *blockers, int rank)
{
    return rank >= 0 && rank < blockers->rank_limit ? blockers->by_rank[rank] : NULL;
}

struct pw_blockers *pw_blockers_create(const struct pw_wait_evidence *evidence, view *views,
                                       int job_ranks, double clock_error_seconds)
{
    int count = (int)evidence->ranks->len;
    int limit = PW_ROW(struct pw_watched_rank, evidence->ranks, count - 1)->rank + 1;
    struct pw_blockers *blockers = g_new(struct pw_blockers, 1);
    *blockers = (struct pw_blockers){
        views,
        count,
        job_ranks,
        limit,
        g_new0(view *, limit),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        clock_error_seconds,
        g_hash_table_new_full(hash_gathering, is_same_gathering, destroy_gathering, NULL),
        PW_ARRAY_OF(struct naming),
        g_new(int32_t, count)};
    PW_EACH (const struct pw_watched_rank, rank, evidence->ranks) {
        blockers->by_rank[rank->rank] = views;
        g_ptr_array_add(members_of(blockers, PW_WORLD_GROUP), views++);
    }
    PW_EACH (const struct pw_membership, member, evidence->memberships)
        if (member->group != PW_WORLD_GROUP && view_of(blockers, member->rank))
            g_ptr_array_add(members_of(blockers, member->group), view_of(blockers, member->rank));
    return blockers;
}

void pw_blockers_destroy(struct pw_blockers *blockers)
{
    g_free(blockers->by_rank);
    g_hash_table_unref(blockers->members);
    g_hash_table_unref(blockers->gatherings);
    g_array_unref(blockers->namings);
    g_free(blockers->first_namings);
    g_free(blockers);
}

static bool has_flag(const view *own, int flags)
{
    return own->activity->call.flags & flags;
}

static int32_t both_sides(const view *own)
{
    return own->activity->call.sources | own->activity->call.destinations;
}

/* Whether its call, or its next one, lists the other at a place whose bit is in `places`. */
static bool names(const view *own, int32_t places, const view *other)
{
    for (int i = 0; i < PW_NOTED_PARTNERS; i++)
        if (places >> i & 1 && own->activity->call.ranks[i] == other->rank)
            return true;
    return false;
}

/* A rank that has passed more collectives has done its part. */
static bool is_ahead(const view *other, const view *waiter)
{
    return (int32_t)((uint32_t)other->syncs - (uint32_t)waiter->syncs) > 0;
}

/* Any member that is not ahead has yet to enter such a collective, whatever the clocks say. */
static bool needs_whole_world(const view *waiter)
{
    return waiter->role == PW_SYNCHRONISES && waiter->activity->call.group == PW_WORLD_GROUP;
}

/* A call that ends before the other rank does anything new in MPI was not waiting for it. */
static bool comes_in_time(const struct pw_blockers *blockers, const view *other, const view *waiter)
{
    double slack =
        SLACK_SECONDS + (waiter->node == other->node ? 0 : blockers->clock_error_seconds);
    return waiter->role == PW_POLLS || other->until_seconds <= waiter->until_seconds + slack;
}

static bool was_away_throughout(const view *other, const view *waiter)
{
    return other->since_seconds >= waiter->since_seconds;
}

static bool follows_up(const view *own)
{
    return own->role == PW_COMPLETES || own->role == PW_POLLS;
}

/* Whether its call, or its next one, is that collective. */
static bool joins(const view *other, const view *waiter)
{
    return has_flag(other, PW_COLLECTIVE) &&
           other->activity->call.group == waiter->activity->call.group &&
           (other->call == waiter->call || follows_up(other) || follows_up(waiter));
}

/* A rank that is preempted can stay behind in the previous round of the same collective. In a short
 * one it is only finishing, and in a loop of untimed calls its count is not that of the instant. */
static bool is_stuck_behind(const view *other, const view *waiter)
{
    return needs_whole_world(waiter) && is_ahead(waiter, other) &&
           other->since_seconds + other->until_seconds > LONGEST_UNTIMED_SECONDS;
}

static bool is_missing(const view *other, const view *waiter)
{
    return !is_ahead(other, waiter) && (!has_flag(other, PW_IN_CALL) || !joins(other, waiter) ||
                                        is_stuck_behind(other, waiter));
}

static int latest_first(const void *left, const void *right)
{
    float a = (*(view *const *)left)->until_seconds, b = (*(view *const *)right)->until_seconds;
    return (a < b) - (a > b);
}

/* A member in another MPI call is probably held up by one that is outside, so it counts only if
 * there is none. */
static void list_missing(struct pw_blockers *blockers, const view *waiter,
                         struct gathering *gathering)
{
    const GPtrArray *members = members_of(blockers, gathering->group);
    bool has_one_outside = false;
    gathering->has_unknown = members->len == 0 || blockers->view_count < blockers->job_ranks;
    for (guint i = 0; i < members->len; i++) {
        view *other = members->pdata[i];
        gathering->has_unknown |= !other->activity;
        if (!other->activity || !is_missing(other, waiter) ||
            (has_one_outside && has_flag(other, PW_IN_CALL)))
            continue;
        if (!has_one_outside && !has_flag(other, PW_IN_CALL))
            g_ptr_array_set_size(gathering->missing, 0);
        has_one_outside = !has_flag(other, PW_IN_CALL);
        g_ptr_array_add(gathering->missing, other);
    }
    g_ptr_array_sort(gathering->missing, latest_first);
}

static const struct gathering *gathering_of(struct pw_blockers *blockers, const view *waiter)
{
    struct gathering key = {waiter->activity->call.group, waiter->syncs, waiter->call};
    struct gathering *gathering = g_hash_table_lookup(blockers->gatherings, &key);
    if (!gathering) {
        gathering = g_new(struct gathering, 1);
        *gathering = key;
        gathering->missing = g_ptr_array_new();
        list_missing(blockers, waiter, gathering);
        g_hash_table_add(blockers->gatherings, gathering);
    }
    return gathering;
}

/* Members can leave most collectives before others enter, and then look as absent as a late one. */
static bool holds_up_collective(const struct pw_blockers *blockers, const view *other,
                                const view *waiter)
{
    return needs_whole_world(waiter) || (comes_in_time(blockers, other, waiter) &&
                                         (waiter->role == PW_SYNCHRONISES || joins(other, waiter) ||
                                          was_away_throughout(other, waiter)));
}

/* The first of the missing that may come before the waiter's call ends. */
static guint first_in_time(const struct pw_blockers *blockers, const GPtrArray *missing,
                           const view *waiter)
{
    double latest = waiter->until_seconds + SLACK_SECONDS + blockers->clock_error_seconds;
    guint low = 0, high = waiter->role == PW_POLLS || needs_whole_world(waiter) ? 0 : missing->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (((const view *)missing->pdata[middle])->until_seconds > latest)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A leaf of a broadcast needs its root, whoever else is later still. */
static enum pw_verdict judge_collective(struct pw_blockers *blockers, view *waiter)
{
    view *root = waiter->blocker = view_of(blockers, waiter->activity->call.root);
    if (root && root->activity && is_missing(root, waiter) && comes_in_time(blockers, root, waiter))
        return PW_WAITS_FOR_ARRIVAL;
    const struct gathering *gathering = gathering_of(blockers, waiter);
    guint first = first_in_time(blockers, gathering->missing, waiter);
    for (guint i = first; i < MIN(gathering->missing->len, first + MOST_TRIED); i++) {
        waiter->blocker = gathering->missing->pdata[i];
        if (holds_up_collective(blockers, waiter->blocker, waiter))
            return PW_WAITS_FOR_ARRIVAL;
    }
    return gathering->has_unknown ? PW_UNJUDGED : PW_NOT_WAITING;
}

/* The likeliest of a call's partners so far. */
struct suspect {
    view *partner;
    int score;
    bool is_sender;
};

static void consider(const struct pw_blockers *blockers, view *other, bool is_sender,
                     const view *waiter, struct suspect *best)
{
    const struct pw_call_partners *call = &other->activity->call;
    bool is_away = !has_flag(other, PW_IN_CALL);
    bool is_engaged = names(other, both_sides(other), waiter) ||
                      has_flag(other, PW_MORE_PARTNERS | (is_sender ? 0 : PW_ANY_SOURCE));
    if (other == waiter || (!is_away && is_engaged) || is_ahead(other, waiter) ||
        !comes_in_time(blockers, other, waiter))
        return;
    int score = 8 * is_sender + 4 * was_away_throughout(other, waiter) + 2 * is_away +
                names(other, is_sender ? call->destinations : call->sources, waiter);
    if (!best->partner || score > best->score ||
        (score == best->score && other->until_seconds > best->partner->until_seconds))
        *best = (struct suspect){other, score, is_sender};
}

static void list_namings(struct pw_blockers *blockers)
{
    g_array_set_size(blockers->namings, 0);
    for (int i = 0; i < blockers->view_count; i++)
        blockers->first_namings[i] = -1;
    for (view *own = blockers->views; own < blockers->views + blockers->view_count; own++) {
        for (int i = 0; own->activity && i < PW_NOTED_PARTNERS; i++) {
            const view *partner = view_of(blockers, own->activity->call.ranks[i]);
            if (!(both_sides(own) >> i & 1) || !partner || partner == own)
                continue;
            int32_t *first = &blockers->first_namings[partner - blockers->views];
            PW_APPEND(blockers->namings, struct naming, own, *first);
            *first = (int32_t)blockers->namings->len - 1;
        }
    }
    blockers->has_namings = true;
}

/* For a call that does not name all its partners: those that name it. Returns whether a message is
 * on its way to it. */
static bool consider_unnamed(struct pw_blockers *blockers, const view *waiter, struct suspect *best)
{
    bool is_receiving = false;
    if (!blockers->has_namings)
        list_namings(blockers);
    for (int at = blockers->first_namings[waiter - blockers->views]; at >= 0;) {
        const struct naming *naming = PW_ROW(struct naming, blockers->namings, at);
        bool is_sender = names(naming->by, naming->by->activity->call.destinations, waiter);
        is_receiving |= is_sender && has_flag(naming->by, PW_IN_CALL);
        if (is_sender || has_flag(waiter, PW_MORE_PARTNERS))
            consider(blockers, naming->by, is_sender, waiter, best);
        at = naming->next;
    }
    return is_receiving;
}

static enum pw_verdict judge_messages(struct pw_blockers *blockers, view *waiter)
{
    const struct pw_call_partners *call = &waiter->activity->call;
    struct suspect best = {0};
    bool has_unknown = false;
    if (has_flag(waiter, PW_ANY_SOURCE | PW_MORE_PARTNERS)) {
        has_unknown = !consider_unnamed(blockers, waiter, &best);
        if (!has_unknown && !has_flag(waiter, PW_MORE_PARTNERS))
            best.partner = NULL;
    }
    for (int i = 0; i < PW_NOTED_PARTNERS; i++) {
        if (!(both_sides(waiter) >> i & 1))
            continue;
        view *partner = view_of(blockers, call->ranks[i]);
        if (partner && partner->activity)
            consider(blockers, partner, call->sources >> i & 1, waiter, &best);
        else
            has_unknown = true;
    }
    waiter->blocker = best.partner;
    if (best.partner)
        return best.is_sender ? PW_WAITS_FOR_SENDER : PW_WAITS_FOR_RECEIVER;
    return has_unknown ? PW_UNJUDGED : PW_NOT_WAITING;
}

static enum pw_verdict judge(struct pw_blockers *blockers, view *own)
{
    if (!own->activity || !has_flag(own, PW_IN_CALL) || own->role == PW_NEVER_WAITS ||
        (own->role != PW_POLLS && own->since_seconds + own->until_seconds < SHORTEST_WAIT_SECONDS))
        return PW_NOT_WAITING;
    return has_flag(own, PW_COLLECTIVE) ? judge_collective(blockers, own)
                                        : judge_messages(blockers, own);
}

/* Ranks that seem to wait for each other in a circle have messages on their way. */
static void follow_chain(view *first)
{
    view *last = first;
    for (; !last->cause && !last->is_on_chain; last = last->blocker)
        last->is_on_chain = true;
    if (!last->cause) {
        for (view *own = last; !own->cause; own = own->blocker) {
            own->cause = own;
            own->verdict = PW_NOT_WAITING;
        }
    }
    for (view *own = first; !own->cause; own = own->blocker)
        own->cause = last->cause;
}

void pw_find_blockers(struct pw_blockers *blockers)
{
    view *end = blockers->views + blockers->view_count;
    blockers->has_namings = false;
    g_hash_table_remove_all(blockers->gatherings);
    for (view *own = blockers->views; own < end; own++) {
        own->verdict = judge(blockers, own);
        own->cause = own->verdict >= PW_WAITS_FOR_SENDER ? NULL : own;
        own->is_on_chain = false;
    }
    for (view *own = blockers->views; own < end; own++)
        follow_chain(own);
}
