/* The data of kernels.js: the largest kernels, and the regions that launched them. */
#include "analysis/figures/figures.h"
#include "analysis/figures/kernel_labels.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/wording.h"
#include "analysis/report/html/by_rank.h"
#include "analysis/report/html/views.h"
#include "analysis/report/json/kernels.h"

enum { MOST_KERNELS = 300, MOST_SITES = 1000 };
enum { CHART_COLUMNS = 40, TABLE_COLUMNS = 52, REGION_COLUMNS = 160 };

/* positions has each kernel's place on the page, plus 1. */
static json_t *sites_json(const struct pw_job *job, const int *positions)
{
    g_autoptr(GArray) shares =
        pw_top_rows(job->region_kernels, PW_JOULES_OF(pw_job_kernel_share), MOST_SITES);
    json_t *list = json_array();
    PW_EACH (const struct pw_job_kernel_share, share, shares) {
        if (!positions[share->kernel])
            continue;
        g_autofree char *path = pw_region_path_text(job->regions, share->region);
        json_t *object = json_pack("{si so sI}", "kernel", positions[share->kernel] - 1, "region",
                                   pw_json_text(pw_clipped(path, REGION_COLUMNS)), "launches",
                                   (json_int_t)share->launches);
        pw_json_set(object, "region_row", json_integer(share->region));
        pw_json_set_energy(object, share->seconds, share->joules, share->joules_error);
        json_array_append_new(list, object);
    }
    return list;
}

static void set_by_rank(json_t *data, const struct pw_job *job, const int *positions, guint count)
{
    static const char *const figures[] = {"joules", "joules_error", "seconds", "launches", NULL};
    struct pw_by_rank *table = pw_by_rank_create(job, count, figures);
    PW_EACH (const struct pw_job_kernel_share, own, job->rank_kernels)
        pw_by_rank_add(
            table, own->rank, positions[own->kernel] - 1,
            (const double[]){own->joules, own->joules_error, own->seconds, (double)own->launches});
    pw_by_rank_finish(table, data, "kernel");
}

void pw_kernels_view(json_t *data, const struct pw_job *job,
                     const struct pw_request *request G_GNUC_UNUSED)
{
    g_autoptr(GArray) order = pw_kernels_by_energy(job->kernels);
    if (order->len == 0)
        return;
    g_autoptr(pw_kernel_labels) labels = pw_kernel_labels_of(job->kernels);
    g_autofree int *positions = g_new0(int, job->kernels->len);
    json_t *rows = json_array();
    for (guint i = 0; i < MIN(order->len, MOST_KERNELS); i++) {
        int row = *PW_ROW(int, order, i);
        const struct pw_job_kernel *kernel = PW_ROW(struct pw_job_kernel, job->kernels, row);
        json_t *object = pw_kernel_json(kernel);
        pw_json_set(object, "chart_label",
                    json_string(pw_kernel_label(labels, kernel->name, CHART_COLUMNS)));
        pw_json_set(object, "label",
                    json_string(pw_kernel_label(labels, kernel->name, TABLE_COLUMNS)));
        json_array_append_new(rows, object);
        positions[row] = (int)i + 1;
    }
    set_by_rank(data, job, positions, MIN(order->len, MOST_KERNELS));
    pw_json_set(data, "kernels",
                json_pack("{so si so si ss}", "rows", rows, "total", order->len, "sites",
                          sites_json(job, positions), "site_total", job->region_kernels->len,
                          "summary", pw_kernels_line(job)));
}
