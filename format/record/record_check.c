/* Whether a record that was read from a file can be relied on. */
#include "format/live/page.h"
#include "format/record/record.h"

#define MOST_SAMPLES (INT64_C(1) << 40)
enum { MAX_EVENTS = 64, MAX_DOMAINS = 4096 };

static bool is_within(int64_t value, int64_t least, int64_t limit)
{
    return value >= least && value < limit;
}

bool pw_node_is_valid(const struct pw_record *record)
{
    const struct pw_node *node = &record->node;
    if (!is_within(node->socket_count, 1, PW_MAX_SOCKETS + 1) ||
        !is_within(node->local_rank_count, 0, PW_MAX_LOCAL_RANKS + 1) ||
        !is_within(record->run.ranks, 0, PW_MAX_RANKS + 1) || node->events->len > MAX_EVENTS ||
        !is_within(node->started_unix_ns, 0, INT64_MAX / 2) ||
        !is_within(node->duration_ns, 0, INT64_MAX / 2))
        return false;
    if (node->domains->len > MAX_DOMAINS)
        return false;
    PW_EACH (const struct pw_domain, domain, node->domains)
        if (!is_within(domain->socket, PW_WHOLE_NODE, node->socket_count) ||
            !is_within(domain->column, domain->socket == PW_WHOLE_NODE ? -1 : PW_SOCKET_EVENTS,
                       pw_socket_width(node, domain->socket)))
            return false;
    PW_EACH (const struct pw_meter_fault_row, fault, node->meter_faults)
        if (!pw_is_row(node->domains, fault->domain) ||
            !is_within(fault->start_ns, 0, fault->end_ns) || fault->end_ns > INT64_MAX / 2 ||
            fault->lost_seconds > (double)(fault->end_ns - fault->start_ns) * 2e-9)
            return false;
    int width = pw_socket_width(node, PW_WHOLE_NODE);
    PW_EACH (const struct pw_node_gauge, gauge, node->gauges)
        if (!is_within(gauge->column, -1, width))
            return false;
    return pw_object_is_valid(&record->run, &pw_run_schema) &&
           pw_object_is_valid(node, &pw_node_schema);
}

bool pw_socket_is_valid(const struct pw_record *record, int index)
{
    const struct pw_socket *socket = record->sockets->pdata[index];
    int width = pw_socket_width(&record->node, index);
    return socket->timeline.width == width && socket->intervals.width == width &&
           socket->cpu_count >= 0 && pw_series_is_valid(&socket->timeline, false) &&
           pw_series_is_valid(&socket->intervals, true) &&
           pw_object_is_valid(socket, &pw_socket_schema);
}

static bool is_tree_within(const GArray *rows, size_t parent_offset, int most_depth)
{
    g_autofree guint8 *depths = g_new0(guint8, rows->len + 1);
    size_t row_size = g_array_get_element_size((GArray *)rows);
    for (guint i = 0; i < rows->len; i++) {
        int32_t parent;
        memcpy(&parent, rows->data + i * row_size + parent_offset, sizeof parent);
        if (!is_within(parent, -1, i))
            return false;
        depths[i] = parent < 0 ? 1 : depths[parent] + 1;
        if (depths[i] > most_depth)
            return false;
    }
    return true;
}

bool pw_tree_is_valid(const GArray *rows, size_t parent_offset)
{
    return is_tree_within(rows, parent_offset, PW_MAX_DEPTH);
}

static bool has_valid_hits(const struct pw_rank *rank, const GArray *hits)
{
    PW_EACH (const struct pw_hit, hit, hits)
        if (!pw_is_row(rank->phases, hit->phase) || hit->samples < 1 ||
            hit->samples > MOST_SAMPLES || !pw_is_row_or_none(rank->callers, hit->caller) ||
            !pw_is_row_or_none(rank->threads, hit->thread))
            return false;
    return true;
}

bool pw_rank_samples_are_valid(const struct pw_rank *rank)
{
    int64_t free_address = PW_FIRST_ADDRESS;
    PW_EACH (const struct pw_segment, segment, rank->segments) {
        if (segment->first_address < free_address || segment->length < 0 || segment->offset < 0 ||
            segment->offset > INT64_MAX / 2)
            return false;
        free_address = (int64_t)segment->first_address + segment->length + 1;
    }
    PW_EACH (const struct pw_hit, hit, rank->event_hits)
        if (!is_within(hit->event, PW_LOAD_EVENT - PW_LOAD_LEVELS + 1, MAX_EVENTS) ||
            !is_within(hit->samples, 1, MOST_SAMPLES))
            return false;
    return (rank->sample_hz >= 1 || rank->stack_hits->len + rank->thread_hits->len == 0) &&
           rank->lost_samples >= 0 && rank->lost_samples <= MOST_SAMPLES &&
           is_tree_within(rank->callers, offsetof(struct pw_caller, parent), PW_MAX_STACK_DEPTH) &&
           has_valid_hits(rank, rank->stack_hits) && has_valid_hits(rank, rank->thread_hits);
}

static bool has_valid_sites(const struct pw_rank *rank)
{
    PW_EACH (const struct pw_rank_site, site, rank->sites)
        if (!pw_is_row_or_none(rank->phases, site->phase) ||
            !pw_is_row_or_none(rank->site_modules, site->module) || site->calls < 0 ||
            !is_within(site->offset, 0, INT64_MAX / 2))
            return false;
    PW_EACH (const struct pw_site_size, size, rank->site_sizes)
        if (!pw_is_row(rank->sites, size->site) ||
            !is_within(size->size_class, 0, PW_ANY_SIZE + 1) || size->messages < 0 ||
            size->sent_bytes < 0 || size->received_bytes < 0)
            return false;
    PW_EACH (const struct pw_partner, partner, rank->partners)
        if (!pw_partner_is_valid(partner, PW_MAX_RANKS))
            return false;
    return true;
}

static bool has_valid_io(const struct pw_rank *rank)
{
    PW_EACH (const struct pw_io, io, rank->io)
        if (!pw_is_row_or_none(rank->phases, io->phase) ||
            !pw_is_row_or_none(rank->site_modules, io->module) ||
            !is_within(io->offset, 0, INT64_MAX / 2) || io->calls < 0 || io->bytes_read < 0 ||
            io->bytes_written < 0)
            return false;
    return true;
}

static bool has_valid_snapshots(const struct pw_rank *rank)
{
    const struct pw_snapshots *snapshots = &rank->snapshots;
    struct pw_strata strata = snapshots->strata;
    PW_EACH (const struct pw_activity, activity, snapshots->activities)
        if (!pw_is_row_or_none(rank->phases, activity->phase) ||
            !pw_is_row_or_none(rank->io, activity->io) ||
            !pw_is_row_or_none(rank->sites, activity->site))
            return false;
    PW_EACH (const struct pw_snapshot, snapshot, snapshots->rows)
        if (!pw_is_row_or_none(snapshots->activities, snapshot->activity))
            return false;
    PW_EACH (const struct pw_sync, sync, snapshots->syncs)
        if (!is_within(sync->start_unix_ns, 0, INT64_MAX / 2) ||
            !is_within(sync->end_unix_ns, 0, INT64_MAX / 2))
            return false;
    return strata.level == 0 ||
           (is_within(strata.level, PW_LOWEST_LEVEL, PW_HIGHEST_LEVEL + 1) &&
            is_within(strata.first, 0, (INT64_MAX / 2 >> strata.level) - snapshots->rows->len));
}

static bool has_valid_tables(const struct pw_rank *rank)
{
    if (!pw_tree_is_valid(rank->regions, offsetof(struct pw_region, parent)))
        return false;
    PW_EACH (const struct pw_phase, phase, rank->phases)
        if (!is_within(phase->region, -1, rank->regions->len) || phase->key < 0 ||
            !is_within(phase->calls, 0, INT64_MAX / PW_MAX_RANKS * 1024))
            return false;
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if (edge->count < 1 || edge->stride < 1 ||
            !is_within(edge->skipped_count, 0, INT64_MAX - edge->count) ||
            (pw_edge_passages(edge) - 1) / edge->stride >= PW_CHECKPOINTS)
            return false;
    PW_EACH (const struct pw_gpu_energy, energy, rank->gpu_energy)
        if (!pw_is_row(rank->phases, energy->phase))
            return false;
    PW_EACH (const struct pw_kernel, kernel, rank->kernels)
        if (!pw_is_row(rank->kernel_names, kernel->name) ||
            !pw_is_row(rank->phases, kernel->phase) || kernel->gpu < -1 ||
            !is_within(kernel->launches, 0, MOST_SAMPLES))
            return false;
    PW_EACH (const struct pw_rank_work, work, rank->work)
        if (!pw_is_row_or_none(rank->phases, work->phase))
            return false;
    PW_EACH (const struct pw_level, level, rank->levels)
        if (!pw_is_row(rank->phases, level->phase))
            return false;
    return is_within(rank->last_phase, -1, rank->phases->len) && has_valid_sites(rank) &&
           has_valid_io(rank) && has_valid_snapshots(rank) &&
           pw_gpu_uses_are_valid(rank->gpu_times, rank->phases->len) &&
           pw_object_is_valid(rank, &pw_rank_schema) && pw_rank_samples_are_valid(rank);
}

bool pw_rank_is_valid(const struct pw_record *record, const struct pw_rank *rank)
{
    int width = PW_RANK_EVENTS + (int)record->node.events->len;
    for (guint socket = 0; socket < rank->timelines->len; socket++) {
        const struct pw_series *timeline = rank->timelines->pdata[socket];
        if (timeline && (timeline->width != width || !pw_series_is_valid(timeline, false)))
            return false;
    }
    return is_within(rank->rank, 0, PW_MAX_RANKS) && rank->intervals.width == width &&
           rank->sibling_share <= 1 && rank->small_core_share <= 1 &&
           is_within(rank->start_ns, 0, INT64_MAX / 2) &&
           is_within(rank->end_ns, 0, INT64_MAX / 2) &&
           (int)rank->timelines->len <= record->node.socket_count &&
           pw_series_is_valid(&rank->intervals, true) && has_valid_tables(rank);
}
