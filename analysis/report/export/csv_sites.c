/* The CSV tables of call sites, with their messages, waits and I/O. */
#include "analysis/figures/parts.h"
#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/waits/causes.h"
#include "analysis/figures/waits/io.h"
#include "analysis/report/export/csv_view.h"

static void add_site(struct pw_csv_table *table, const struct pw_job_site *site)
{
    TEXT("call", site->call);
    TEXT("function", site->function);
    TEXT("file", site->file);
    COUNT("line", pw_if_positive(site->line));
    TEXT("module", site->module);
    COUNT("offset", pw_if_positive((double)site->offset));
}

static void write_site(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_site *site = row;
    add_site(table, site);
    COUNT("rank_count", site->rank_count);
    COUNT("calls", (double)site->calls);
    pw_add_energy_cells(table, site->seconds, site->joules, site->joules_error);
    COUNT("messages", (double)site->traffic.messages);
    COUNT("bytes", (double)site->traffic.bytes);
    COUNT("sent_bytes", (double)site->traffic.sent_bytes);
    COUNT("received_bytes", (double)site->traffic.received_bytes);
    NUMBER("wait_seconds", site->has_wait ? site->wait_seconds : NAN);
    NUMBER("wait_joules", site->has_wait ? site->wait_joules : NAN);
    NUMBER("wait_seconds_error", site->has_wait ? site->wait_seconds_error : NAN);
    pw_end_table_row(table, site->joules);
}

static void write_wait(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_wait *wait = row;
    const struct pw_job *job = table->folded->original;
    bool is_row = table->csv.has_names;
    add_site(table, is_row ? PW_ROW(struct pw_job_site, job->sites, wait->site)
                           : &(struct pw_job_site){0});
    TEXT("kind", wait->kind);
    COUNT("cause_rank", wait->cause_rank < 0 ? NAN : (double)wait->cause_rank);
    TEXT("cause_phase", is_row ? pw_cause_phase_name(job, wait) : "");
    TEXT("cause_function", is_row ? pw_or_empty(pw_cause_function(job, wait)) : "");
    NUMBER("seconds", wait->seconds);
    NUMBER("joules", wait->joules);
    pw_end_table_row(table, wait->joules);
}

static GArray *all_causes(const struct pw_job *job)
{
    return pw_sum_waits(job, job->waits.rows, PW_BY_CAUSE);
}

static void write_io(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_io *io = row;
    const struct pw_job_io_site *site =
        table->csv.has_names ? pw_io_site_of(table->job, io->site) : &(struct pw_job_io_site){0};
    struct pw_job_site place = pw_io_place(site);
    COUNT("rank", io->rank);
    pw_add_region_cells(table, io->region);
    TEXT("kind", site->kind);
    add_site(table, &place);
    COUNT("calls", (double)io->calls);
    COUNT("bytes_read", (double)io->bytes_read);
    COUNT("bytes_written", (double)io->bytes_written);
    pw_add_energy_cells(table, io->seconds, io->joules, io->joules_error);
    pw_end_table_row(table, io->joules);
}

static void write_size(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_site_size *size = row;
    int64_t most_bytes = pw_most_bytes_of(size->size_class);
    add_site(table, table->csv.has_names ? PW_ROW(struct pw_job_site, table->job->sites, size->site)
                                         : &(struct pw_job_site){0});
    COUNT("least_bytes", (double)pw_least_bytes_of(size->size_class));
    COUNT("most_bytes", most_bytes < 0 ? NAN : (double)most_bytes);
    COUNT("messages", (double)size->messages);
    COUNT("bytes", (double)size->bytes);
    pw_end_table_row(table, NAN);
}

struct matrix_cell {
    struct pw_job_flow flow;
    bool is_by_node;
};

static GArray *matrix_cells(const struct pw_job *job)
{
    GArray *cells = PW_ARRAY_OF(struct matrix_cell);
    PW_EACH (const struct pw_job_flow, flow, job->rank_matrix)
        PW_APPEND(cells, struct matrix_cell, *flow, false);
    PW_EACH (const struct pw_job_flow, flow, job->node_matrix)
        PW_APPEND(cells, struct matrix_cell, *flow, true);
    return cells;
}

static void write_partner(struct pw_csv_table *table, const void *row)
{
    const struct matrix_cell *cell = row;
    const struct pw_job_flow *flow = &cell->flow;
    const char *sender = pw_flow_end(table->job, cell->is_by_node, flow->from, flow->width);
    const char *receiver = pw_flow_end(table->job, cell->is_by_node, flow->to, flow->width);
    TEXT("matrix", cell->is_by_node ? "node" : "rank");
    TEXT("kind", pw_flow_kind(flow));
    COUNT("sender", sender ? (double)flow->from : NAN);
    COUNT("receiver", receiver ? (double)flow->to : NAN);
    COUNT("width", flow->width);
    TEXT("sender_node", cell->is_by_node && sender ? sender : "");
    TEXT("receiver_node", cell->is_by_node && receiver ? receiver : "");
    COUNT("messages", (double)flow->messages);
    COUNT("bytes", (double)flow->bytes);
    pw_end_table_row(table, NAN);
}

static GArray *all_sites(const struct pw_job *job)
{
    return pw_top_rows(job->sites, PW_JOULES_OF(pw_job_site), G_MAXUINT);
}

const struct pw_csv_view pw_site_csv = {"site", write_site, all_sites};
const struct pw_csv_view pw_wait_csv = {"wait", write_wait, all_causes};
const struct pw_csv_view pw_io_csv = {"io", write_io, .offset = offsetof(struct pw_job, waits.io),
                                      .table = "io"};
const struct pw_csv_view pw_size_csv = {"size", write_size,
                                        .offset = offsetof(struct pw_job, site_sizes)};
const struct pw_csv_view pw_partner_csv = {"partner", write_partner, matrix_cells};
