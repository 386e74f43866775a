#include "analysis/attribute/waits/wait_rows.h"

#include "analysis/attribute/waits/io_rows.h"

/* The rank has a row of its own for each region and thread. Those of one site share their
 * snapshots. Returns the place of each among the rank's watched sites, which the caller frees. */
static int *add_sites(struct pw_wait_evidence *evidence, const struct pw_rank *rank,
                      const struct pw_rank_rows *rows)
{
    int *places = g_new(int, rank->sites->len + 1);
    guint first = evidence->sites->len;
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    for (guint i = 0; i < rank->sites->len; i++) {
        const struct pw_site_share *share = &rows->sites[i];
        places[i] = share->site < 0 ? -1 : pw_number_of(numbering, share->site, "");
        if (places[i] < 0)
            continue;
        if (first + (guint)places[i] == evidence->sites->len)
            PW_APPEND(evidence->sites, struct pw_watched_site, share->site);
        struct pw_watched_site *sum =
            PW_ROW(struct pw_watched_site, evidence->sites, first + (guint)places[i]);
        sum->seconds += share->seconds;
        sum->joules += share->joules;
    }
    return places;
}

static void add_sync(GArray *syncs, const struct pw_sync *own)
{
    PW_EACH (struct pw_node_sync, known, syncs) {
        if (known->sync.number != own->number)
            continue;
        known->sync.start_unix_ns = MAX(known->sync.start_unix_ns, own->start_unix_ns);
        known->sync.end_unix_ns = MIN(known->sync.end_unix_ns, own->end_unix_ns);
        return;
    }
    PW_APPEND(syncs, struct pw_node_sync, .sync = *own);
}

void pw_keep_snapshots(struct pw_wait_evidence *evidence, const struct pw_rank *rank,
                       const struct pw_rank_rows *rows, const int *io_sites)
{
    const struct pw_snapshots *own = &rank->snapshots;
    if (own->strata.level == 0 || !rank->mpi_seen)
        return;
    guint first_site = evidence->sites->len;
    g_autofree int *sites = add_sites(evidence, rank, rows);
    PW_APPEND(evidence->ranks, struct pw_watched_rank, rank->rank, 0, own->strata,
              (int32_t)evidence->snapshots->len, (int32_t)own->rows->len,
              (int32_t)evidence->activities->len, (int32_t)first_site,
              (int32_t)(evidence->sites->len - first_site));
    g_array_append_vals(evidence->snapshots, own->rows->data, own->rows->len);
    int unmarked = pw_own_phase(rank, -1);
    PW_EACH (const struct pw_activity, activity, own->activities) {
        int phase = activity->phase < 0 ? unmarked : activity->phase;
        PW_APPEND(evidence->activities, struct pw_activity,
                  phase < 0 ? -1 : rows->job_phases[phase],
                  activity->io < 0 ? -1 : io_sites[activity->io],
                  activity->site < 0 ? -1 : sites[activity->site], activity->call);
    }
    PW_EACH (const struct pw_group_id, group, own->groups)
        PW_APPEND(evidence->memberships, struct pw_membership, group->id, rank->rank);
    PW_EACH (const struct pw_sync, sync, own->syncs)
        add_sync(evidence->syncs, sync);
}
