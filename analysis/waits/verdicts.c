#include "analysis/waits/verdicts.h"

#include "common/clock.h"

/* The instants of a clock that lie around the one that is judged, the nearest first. */
struct neighbourhood {
    int count;
    int64_t strata[2];
    float ahead_seconds[2]; /* by which the judged instant is later */
};

struct site_call {
    const char *name;
    enum pw_call_role role;
};

struct judging {
    const struct pw_wait_evidence *evidence;
    const struct pw_clocks *clocks;
    int level;
    struct site_call *calls;
    struct pw_rank_view *views;
    struct pw_blockers *blockers;
    struct pw_judged *judged;
};

static struct neighbourhood neighbourhood_of(int level, int64_t unix_ns)
{
    struct neighbourhood around = {2};
    unix_ns = MAX(unix_ns, INT64_C(2) << level);
    int64_t next = pw_next_stratum(level, unix_ns);
    int64_t before_ns = unix_ns - pw_instant_ns(level, next - 1);
    int64_t after_ns = unix_ns - pw_instant_ns(level, next);
    int place_of_earlier = before_ns > -after_ns;
    around.strata[place_of_earlier] = next - 1;
    around.ahead_seconds[place_of_earlier] = (float)pw_seconds(before_ns);
    around.strata[!place_of_earlier] = next;
    around.ahead_seconds[!place_of_earlier] = (float)pw_seconds(after_ns);
    return around;
}

static const struct pw_snapshot *snapshot_at(const struct pw_wait_evidence *evidence,
                                             const struct pw_watched_rank *rank, int64_t stratum)
{
    int64_t row = stratum - rank->strata.first;
    return row >= 0 && row < rank->snapshot_count ? pw_snapshots_of(evidence, rank) + row : NULL;
}

/* A snapshot of another instant will do if what it shows lasts until this one. */
static struct pw_rank_view look_at(const struct judging *judging,
                                   const struct pw_watched_rank *rank,
                                   const struct neighbourhood *around)
{
    for (int i = 0; i < around->count; i++) {
        const struct pw_snapshot *snapshot =
            snapshot_at(judging->evidence, rank, around->strata[i]);
        float ahead = around->ahead_seconds[i];
        if (!snapshot || snapshot->activity < 0 || ahead > snapshot->until_seconds ||
            -ahead > snapshot->since_seconds)
            continue;
        const struct pw_activity *activity =
            pw_activity_in(judging->evidence, rank, snapshot->activity);
        struct site_call call = judging->calls[1 + pw_site_in(judging->evidence, rank, activity)];
        return (struct pw_rank_view){activity,
                                     call.name,
                                     call.role,
                                     rank->rank,
                                     rank->node,
                                     snapshot->syncs,
                                     snapshot->since_seconds + ahead,
                                     snapshot->until_seconds - ahead};
    }
    return (struct pw_rank_view){.rank = rank->rank};
}

static struct pw_judged verdict_on(const struct judging *judging, const struct pw_rank_view *view)
{
    int cause = (int)(view->cause - judging->views);
    const struct pw_watched_rank *rank =
        PW_ROW(struct pw_watched_rank, judging->evidence->ranks, cause);
    ptrdiff_t activity = view->cause->activity - pw_activity_in(judging->evidence, rank, 0);
    return (struct pw_judged){cause, (uint16_t)activity, (uint8_t)view->verdict};
}

/* Returns the next stratum in which a rank of that clock has a snapshot, or INT64_MAX. */
static int64_t judge_instant(struct judging *judging, int clock, int64_t stratum)
{
    const struct pw_clocks *clocks = judging->clocks;
    struct neighbourhood around[PW_MOST_CLOCKS];
    int64_t true_ns = pw_instant_ns(judging->level, stratum) - clocks->offsets_ns[clock];
    for (int i = 0; i < clocks->count; i++)
        around[i] = i == clock ? (struct neighbourhood){1, {stratum}}
                               : neighbourhood_of(judging->level, true_ns + clocks->offsets_ns[i]);
    struct pw_rank_view *view = judging->views;
    PW_EACH (const struct pw_watched_rank, rank, judging->evidence->ranks)
        *view++ = look_at(judging, rank, &around[clocks->of_node[rank->node]]);
    pw_find_blockers(judging->blockers);

    int64_t next = INT64_MAX;
    for (guint i = 0; i < judging->evidence->ranks->len; i++) {
        const struct pw_watched_rank *rank =
            PW_ROW(struct pw_watched_rank, judging->evidence->ranks, i);
        if (clocks->of_node[rank->node] != clock)
            continue;
        if (stratum + 1 < rank->strata.first + rank->snapshot_count)
            next = MIN(next, MAX(stratum + 1, rank->strata.first));
        if (judging->views[i].verdict != PW_NOT_WAITING)
            judging->judged[rank->first_snapshot + stratum - rank->strata.first] =
                verdict_on(judging, &judging->views[i]);
    }
    return next;
}

/* By 1 + the site. The caller frees them. */
static struct site_call *calls_of(const GArray *sites)
{
    struct site_call *calls = g_new0(struct site_call, sites->len + 1);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sites->len; i++) {
        const char *name = g_intern_string(PW_ROW(struct pw_job_site, sites, i)->call);
        if (!g_hash_table_contains(known, name))
            g_hash_table_insert(known, (void *)name, GINT_TO_POINTER(pw_role_of_call(name)));
        calls[1 + i] = (struct site_call){name, GPOINTER_TO_INT(g_hash_table_lookup(known, name))};
    }
    return calls;
}

struct pw_judged *pw_judge_snapshots(const struct pw_wait_evidence *evidence,
                                     const struct pw_clocks *clocks, const struct pw_job *job)
{
    g_autofree struct site_call *calls = calls_of(job->sites);
    g_autofree struct pw_rank_view *views = g_new0(struct pw_rank_view, evidence->ranks->len);
    struct judging judging = {
        evidence,
        clocks,
        PW_ROW(struct pw_watched_rank, evidence->ranks, 0)->strata.level,
        calls,
        views,
        pw_blockers_create(evidence, views, job->rank_count, clocks->error_seconds),
        g_new0(struct pw_judged, evidence->snapshots->len + 1)};
    for (int clock = 0; clock < clocks->count; clock++)
        for (int64_t stratum = 0; stratum != INT64_MAX;)
            stratum = judge_instant(&judging, clock, stratum);
    pw_blockers_destroy(judging.blockers);
    return judging.judged;
}
