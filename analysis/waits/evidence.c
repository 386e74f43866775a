#include "analysis/waits/evidence.h"

#define PW_STRUCT struct pw_watched_rank
static const struct pw_schema rank_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("level", strata.level, ""),
    PW_FIELD("first_stratum", strata.first, ""), PW_FIELD("first_snapshot", first_snapshot, ""),
    PW_FIELD("snapshot_count", snapshot_count, ""), PW_FIELD("first_activity", first_activity, ""),
    PW_FIELD("first_site", first_site, ""), PW_FIELD("site_count", site_count, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_watched_site
static const struct pw_schema site_schema = PW_SCHEMA(
    PW_FIELD("site", site, ""), PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_membership
static const struct pw_schema membership_schema =
    PW_SCHEMA(PW_FIELD("group", group, ""), PW_FIELD("rank", rank, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_node_sync
static const struct pw_schema sync_schema = PW_SCHEMA(
    PW_FIELD("number", sync.number, ""), PW_FIELD("start_unix_ns", sync.start_unix_ns, "ns"),
    PW_FIELD("end_unix_ns", sync.end_unix_ns, "ns"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_wait_evidence
const struct pw_schema pw_wait_evidence_schema =
    PW_SCHEMA(PW_TABLE_OF("ranks", ranks, rank_schema),
              PW_TABLE_OF("snapshots", snapshots, pw_snapshot_schema),
              PW_TABLE_OF("activities", activities, pw_activity_schema),
              PW_TABLE_OF("sites", sites, site_schema),
              PW_TABLE_OF("memberships", memberships, membership_schema),
              PW_TABLE_OF("syncs", syncs, sync_schema));
#undef PW_STRUCT

void pw_wait_evidence_add(struct pw_wait_evidence *all, const struct pw_wait_evidence *of_node,
                          const struct pw_node_rows *rows)
{
    PW_EACH (const struct pw_watched_rank, own, of_node->ranks) {
        struct pw_watched_rank rank = *own;
        rank.node = rows->node;
        rank.first_snapshot += (int32_t)all->snapshots->len;
        rank.first_activity += (int32_t)all->activities->len;
        rank.first_site += (int32_t)all->sites->len;
        g_array_append_val(all->ranks, rank);
    }
    PW_EACH (const struct pw_activity, own, of_node->activities)
        PW_APPEND(all->activities, struct pw_activity,
                  own->phase < 0 ? -1 : rows->phases[own->phase],
                  own->io < 0 ? -1 : rows->io_sites[own->io], own->site, own->call);
    PW_EACH (const struct pw_watched_site, own, of_node->sites)
        PW_APPEND(all->sites, struct pw_watched_site, rows->sites[own->site], own->seconds,
                  own->joules);
    PW_EACH (const struct pw_node_sync, own, of_node->syncs)
        PW_APPEND(all->syncs, struct pw_node_sync, rows->node, own->sync);
    g_array_append_vals(all->snapshots, of_node->snapshots->data, of_node->snapshots->len);
    g_array_append_vals(all->memberships, of_node->memberships->data, of_node->memberships->len);
}

int pw_wait_evidence_align(struct pw_wait_evidence *evidence)
{
    int level = PW_LOWEST_LEVEL;
    PW_EACH (const struct pw_watched_rank, rank, evidence->ranks)
        level = MAX(level, rank->strata.level);
    PW_EACH (struct pw_watched_rank, rank, evidence->ranks)
        while (rank->strata.level < level)
            rank->snapshot_count = (int32_t)pw_thin_snapshots(
                pw_snapshots_of(evidence, rank), (guint)rank->snapshot_count, &rank->strata);
    return level;
}
