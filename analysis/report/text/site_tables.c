/* The text report's tables of MPI's call sites, sizes of messages, and partners. */
#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

#include <math.h>

enum { TITLE_COLUMNS = 19, END_COLUMNS = 19 };

/* In at most 8 columns. */
static const char *count_text(int64_t count)
{
    return count < 100000000 ? pw_intern_printf("%" G_GINT64_FORMAT, MAX(count, 0))
                             : pw_intern_printf("%.3g", (double)count);
}

static void add_figures(const struct pw_job *job, const char *title, const struct pw_job_site *site,
                        GString *out)
{
    PRINT("%-*s %8s %8s %8s %8s %8s %8s %5.1f%%\n", TITLE_COLUMNS, title, count_text(site->calls),
          site->traffic.messages ? pw_bytes_text((double)site->traffic.bytes) : "-",
          pw_duration(site->seconds), site->has_wait ? pw_duration(site->wait_seconds) : "-",
          pw_si(site->joules, "J"), isnan(site->joules_error) ? "" : pw_si(site->joules_error, "J"),
          pw_percent_of_own(job, site->joules));
}

void pw_text_sites(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) sites = pw_top_rows(job->sites, PW_JOULES_OF(pw_job_site), G_MAXUINT);
    if (sites->len == 0)
        return;
    PRINT("\n%-*s %8s %8s %8s %8s %8s %8s %6s\n", TITLE_COLUMNS,
          job->whole ? "Site" : "Site, of all ranks", "Calls", "Bytes", "Time", "Waiting", "Energy",
          PW_BAR_HEADING, "Share");
    struct pw_job_site rest = {.joules_error = NAN};
    for (guint i = 0; i < sites->len; i++) {
        const struct pw_job_site *site = PW_ROW(struct pw_job_site, sites, i);
        const struct pw_traffic *traffic = &site->traffic;
        if (i >= top) {
            PW_ADD_SITE_FIGURES(&rest, site);
            rest.has_wait |= site->has_wait;
            rest.wait_seconds += site->wait_seconds;
            continue;
        }
        PRINT("%s\n", pw_site_label(site, PW_COLUMNS));
        add_figures(job,
                    traffic->messages > 0
                        ? pw_intern_printf("  mean %s", pw_bytes_text((double)traffic->bytes /
                                                                      (double)traffic->messages))
                        : "",
                    site, out);
    }
    if (sites->len > top)
        add_figures(job, pw_intern_printf("(%u more)", sites->len - top), &rest, out);
}

struct size_class {
    double messages, bytes;
    int size_class;
    const struct pw_job_site_size *most;
};

void pw_text_sizes(const struct pw_job *job, guint top, GString *out)
{
    struct size_class classes[PW_ANY_SIZE + 1] = {0};
    PW_EACH (const struct pw_job_site_size, size, job->site_sizes) {
        struct size_class *sum = &classes[size->size_class];
        *sum = (struct size_class){sum->messages + (double)size->messages,
                                   sum->bytes + (double)size->bytes, size->size_class,
                                   sum->most && sum->most->messages >= size->messages ? sum->most
                                                                                      : size};
    }
    g_autoptr(GArray) used = PW_ARRAY_OF(struct size_class);
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        g_array_append_vals(used, &classes[i], classes[i].most != NULL);
    if (used->len == 0)
        return;
    g_autoptr(GArray) shown = pw_extreme_rows(used, offsetof(struct size_class, messages), top, 0);
    PRINT("\n%-12s %8s %8s  %s\n", "Size", "Messages", "Bytes", "Most are of");
    PW_EACH (const struct size_class, row, shown)
        PRINT("%-12s %8s %8s  %s\n", pw_size_class_text(row->size_class),
              count_text((int64_t)fmin(row->messages, 1e18)), pw_bytes_text(row->bytes),
              pw_site_label(PW_ROW(struct pw_job_site, job->sites, row->most->site),
                            PW_COLUMNS - 32));
    pw_text_rest(used->len, shown->len, out);
}

static int by_falling_bytes(const void *left, const void *right)
{
    int64_t a = ((const struct pw_job_flow *)left)->bytes,
            b = ((const struct pw_job_flow *)right)->bytes;
    return (a < b) - (a > b);
}

static const char *end_text(const struct pw_job *job, bool is_by_node, int first, int width)
{
    const char *name = pw_flow_end(job, is_by_node, first, width);
    return pw_fitted(name ? name : "(unknown)", END_COLUMNS);
}

static void add_flows(const struct pw_job *job, bool is_by_node, guint top, GString *out)
{
    const GArray *matrix = is_by_node ? job->node_matrix : job->rank_matrix;
    g_autoptr(GArray) flows = PW_ARRAY_OF(struct pw_job_flow);
    g_array_append_vals(flows, matrix->data, matrix->len);
    double total_bytes = 0;
    PW_EACH (const struct pw_job_flow, flow, flows)
        total_bytes += (double)flow->bytes;
    g_array_sort(flows, by_falling_bytes);
    PRINT("\n%-*s %-*s %-10s %9s %9s %6s\n", END_COLUMNS, is_by_node ? "From node" : "From rank",
          END_COLUMNS, is_by_node ? "To node" : "To rank", "Kind", "Messages", "Bytes", "Share");
    for (guint i = 0; i < MIN(flows->len, top); i++) {
        const struct pw_job_flow *flow = PW_ROW(struct pw_job_flow, flows, i);
        PRINT("%s %s %-10s %9s %9s %5.1f%%\n", end_text(job, is_by_node, flow->from, flow->width),
              end_text(job, is_by_node, flow->to, flow->width), pw_flow_kind(flow),
              count_text(flow->messages), pw_bytes_text((double)flow->bytes),
              pw_percent((double)flow->bytes, total_bytes));
    }
    pw_text_rest(flows->len, top, out);
}

void pw_text_partners(const struct pw_job *job, guint top, GString *out)
{
    if (job->rank_matrix->len > 0)
        add_flows(job, false, top, out);
    if (job->node_matrix->len > 0 && job->nodes->len > 1)
        add_flows(job, true, top, out);
}
