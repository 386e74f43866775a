#include "analysis/report/json/sites.h"

#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/waits/causes.h"
#include "analysis/report/json/waits.h"

static json_t *index_or_null(int64_t index)
{
    return index < 0 ? json_null() : json_integer(index);
}

static void set_traffic(json_t *object, const struct pw_traffic *traffic)
{
    pw_json_set(object, "messages", json_integer(traffic->messages));
    pw_json_set(object, "bytes", json_integer(traffic->bytes));
    pw_json_set(object, "sent_bytes", json_integer(traffic->sent_bytes));
    pw_json_set(object, "received_bytes", json_integer(traffic->received_bytes));
}

static json_t *sizes_json(const struct pw_job *job, int row)
{
    guint count;
    const struct pw_job_site_size *sizes = pw_sizes_of(job, row, &count);
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(
            list, json_pack("{sI so sI sI}", "least_bytes",
                            (json_int_t)pw_least_bytes_of(sizes[i].size_class), "most_bytes",
                            index_or_null(pw_most_bytes_of(sizes[i].size_class)), "messages",
                            (json_int_t)sizes[i].messages, "bytes", (json_int_t)sizes[i].bytes));
    return list;
}

json_t *pw_site_name_json(const struct pw_job_site *site)
{
    return json_pack("{ss ss so so so so}", "call", site->call, "function", site->function, "file",
                     pw_json_text(site->file), "line", pw_json_count(site->line), "module",
                     pw_json_text(site->module), "offset",
                     index_or_null(*site->module ? site->offset : -1));
}

json_t *pw_site_json(const struct pw_job *job, int row)
{
    const struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, row);
    json_t *object = pw_site_name_json(site);
    pw_json_set(object, "rank_count", json_integer(site->rank_count));
    pw_json_set(object, "calls", json_integer(site->calls));
    pw_json_set_energy(object, site->seconds, site->joules, site->joules_error);
    set_traffic(object, &site->traffic);
    pw_json_set(object, "wait_seconds",
                site->has_wait ? pw_json_number(site->wait_seconds) : json_null());
    pw_json_set(object, "wait_joules",
                site->has_wait ? pw_json_number(site->wait_joules) : json_null());
    pw_json_set_number(object, "wait_seconds_error",
                       site->has_wait ? site->wait_seconds_error : NAN);
    pw_json_set(object, "sizes", sizes_json(job, row));
    return object;
}

static json_t *node_json(const struct pw_job *job, int first, int width)
{
    return first < 0 ? json_null() : json_string(pw_flow_end(job, true, first, width));
}

static json_t *flow_json(const struct pw_job *job, const struct pw_job_flow *flow, bool is_by_node)
{
    json_t *object =
        json_pack("{ss so so si sI sI}", "kind", pw_flow_kind(flow), "from",
                  index_or_null(flow->from), "to", index_or_null(flow->to), "width", flow->width,
                  "messages", (json_int_t)flow->messages, "bytes", (json_int_t)flow->bytes);
    if (is_by_node) {
        pw_json_set(object, "from_node", node_json(job, flow->from, flow->width));
        pw_json_set(object, "to_node", node_json(job, flow->to, flow->width));
    }
    return object;
}

void pw_stream_sites(struct pw_json_stream *stream, const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_indices_by(job->sites, PW_JOULES_OF(pw_job_site));
    pw_stream_list(stream, "sites");
    g_autoptr(GPtrArray) causes = pw_causes_by_site(job);
    PW_EACH (const int, row, order) {
        json_t *object = pw_site_json(job, *row);
        pw_json_set(object, "waits_for", pw_waits_for_json(job, causes->pdata[*row]));
        pw_stream_item(stream, object);
    }
    pw_stream_list(stream, "rank_matrix");
    PW_EACH (const struct pw_job_flow, flow, job->rank_matrix)
        pw_stream_item(stream, flow_json(job, flow, false));
    pw_stream_list(stream, "node_matrix");
    PW_EACH (const struct pw_job_flow, flow, job->node_matrix)
        pw_stream_item(stream, flow_json(job, flow, true));
}

int *pw_site_positions(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_indices_by(job->sites, PW_JOULES_OF(pw_job_site));
    int *positions = g_new0(int, job->sites->len + 1);
    for (guint i = 0; i < order->len; i++)
        positions[*PW_ROW(int, order, i)] = (int)i;
    return positions;
}

json_t *pw_json_rank_sites(const struct pw_job *job, const int *positions, int rank)
{
    const struct pw_job_rank_site *parts = (const void *)job->rank_sites->data;
    json_t *list = json_array();
    for (guint i = pw_first_of_rank(job->rank_sites, rank);
         i < job->rank_sites->len && parts[i].rank == rank; i++) {
        const struct pw_job_rank_site *part = &parts[i];
        json_t *object =
            json_pack("{so sI}", "site", index_or_null(part->site < 0 ? -1 : positions[part->site]),
                      "calls", (json_int_t)part->calls);
        pw_json_set_energy(object, part->seconds, part->joules, part->joules_error);
        set_traffic(object, &part->traffic);
        json_array_append_new(list, object);
    }
    return list;
}
