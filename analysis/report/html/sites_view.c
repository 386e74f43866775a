/* The data of sites.js and partners.js: the largest call sites, and who sent to whom. */
#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/report/html/by_rank.h"
#include "analysis/report/html/columns.h"
#include "analysis/report/html/views.h"
#include "analysis/report/json/sites.h"

enum { MOST_SITES = 200, LABEL_COLUMNS = 72 };
enum { RANK_SIDE = 64, OTHER_SIDE = 32 }; /* of the direct messages of ranks, and of the rest */

/* As [class, messages, bytes]. */
static json_t *sizes_json(const struct pw_job_site_size *sizes, guint count)
{
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        if (sizes[i].messages > 0)
            json_array_append_new(list, json_pack("[iII]", sizes[i].size_class,
                                                  (json_int_t)sizes[i].messages,
                                                  (json_int_t)sizes[i].bytes));
    return list;
}

static json_t *all_sizes_json(const struct pw_job *job)
{
    struct pw_job_site_size sums[PW_ANY_SIZE + 1] = {0};
    PW_EACH (const struct pw_job_site_size, size, job->site_sizes) {
        sums[size->size_class].size_class = size->size_class;
        pw_add_count(&sums[size->size_class].messages, size->messages);
        pw_add_count(&sums[size->size_class].bytes, size->bytes);
    }
    return sizes_json(sums, G_N_ELEMENTS(sums));
}

static json_t *site_json(const struct pw_job *job, int row)
{
    const struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, row);
    guint count;
    const struct pw_job_site_size *sizes = pw_sizes_of(job, row, &count);
    json_t *object = pw_site_json(job, row);
    pw_json_set(object, "name", json_string(pw_site_name(site)));
    pw_json_set(object, "label", json_string(pw_site_label(site, LABEL_COLUMNS)));
    pw_json_set(object, "sizes", sizes_json(sizes, count));
    return object;
}

static void set_by_rank(json_t *data, const struct pw_job *job, guint count)
{
    static const char *const figures[] = {"joules",   "joules_error", "seconds", "calls",
                                          "messages", "bytes",        NULL};
    struct pw_by_rank *table = pw_by_rank_create(job, count, figures);
    g_autofree int *positions = pw_site_positions(job);
    PW_EACH (const struct pw_job_rank_site, own, job->rank_sites)
        pw_by_rank_add(
            table, own->rank,
            own->site >= 0 && positions[own->site] < (int)count ? positions[own->site] : -1,
            (const double[]){own->joules, own->joules_error, own->seconds, (double)own->calls,
                             (double)own->traffic.messages, (double)own->traffic.bytes});
    pw_by_rank_finish(table, data, "site");
}

void pw_sites_view(json_t *data, const struct pw_job *job,
                   const struct pw_request *request G_GNUC_UNUSED)
{
    g_autoptr(GArray) order = pw_indices_by(job->sites, PW_JOULES_OF(pw_job_site));
    if (order->len == 0)
        return;
    json_t *rows = json_array(), *size_names = json_array();
    for (guint i = 0; i < MIN(order->len, MOST_SITES); i++)
        json_array_append_new(rows, site_json(job, *PW_ROW(int, order, i)));
    for (int size_class = 0; size_class <= PW_ANY_SIZE; size_class++)
        json_array_append_new(size_names, json_string(pw_size_class_text(size_class)));
    json_t *sites = pw_listing(rows, order->len);
    pw_json_set(sites, "sizes", all_sizes_json(job));
    pw_json_set(sites, "size_names", size_names);
    pw_json_set(data, "sites", sites);
    set_by_rank(data, job, MIN(order->len, MOST_SITES));
}

static int width_for(const GArray *flows, bool is_collective, int total, int most_side)
{
    int width = 1;
    PW_EACH (const struct pw_job_flow, flow, flows)
        while (flow->is_collective == is_collective && width < flow->width)
            width *= 2;
    while (width * most_side < total)
        width *= 2;
    return width;
}

/* `bytes` and `messages` have a row of cells for each sender. NULL if it is empty. */
static json_t *matrix_json(const struct pw_job *job, bool is_by_node, bool is_collective)
{
    const GArray *flows = is_by_node ? job->node_matrix : job->rank_matrix;
    int total = is_by_node ? (int)job->nodes->len : job->rank_count;
    int width = width_for(flows, is_collective, total,
                          is_by_node || is_collective ? OTHER_SIDE : RANK_SIDE);
    int side = (total + width - 1) / width;
    size_t count = (size_t)side * (size_t)side;
    g_autofree double *bytes = g_new0(double, 2 * count + 1);
    double *messages = bytes + count, unknown_bytes = 0;
    bool has_any = false;
    PW_EACH (const struct pw_job_flow, flow, flows) {
        if (flow->is_collective != is_collective)
            continue;
        has_any = true;
        if (flow->from < 0 || flow->to < 0) {
            unknown_bytes += (double)flow->bytes;
            continue;
        }
        int at = flow->from / width * side + flow->to / width;
        bytes[at] += (double)flow->bytes;
        messages[at] += (double)flow->messages;
    }
    if (!has_any || total < 2)
        return NULL;
    json_t *names = json_array();
    for (int first = 0; first < total; first += width)
        json_array_append_new(names, json_string(pw_flow_end(job, is_by_node, first, width)));
    return json_pack("{sb sb si so so so so}", "is_by_node", is_by_node, "is_collective",
                     is_collective, "width", width, "names", pw_page_shortened(names), "bytes",
                     pw_number_column(bytes, count, 4), "messages",
                     pw_number_column(messages, count, 4), "unknown_bytes",
                     pw_json_number(unknown_bytes));
}

void pw_partners_view(json_t *data, const struct pw_job *job,
                      const struct pw_request *request G_GNUC_UNUSED)
{
    json_t *list = json_array();
    for (int is_by_node = 0; is_by_node < 2; is_by_node++)
        for (int is_collective = 0; is_collective < 2; is_collective++)
            json_array_append_new(list, matrix_json(job, is_by_node, is_collective));
    pw_json_set(data, "matrices", list);
}
