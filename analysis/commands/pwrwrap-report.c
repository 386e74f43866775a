/* pwrwrap-report: writes a run, or several runs, in one of the formats. */
#include "analysis/commands/report_options.h"
#include "analysis/figures/code/function_search.h"
#include "analysis/figures/code/function_view.h"
#include "analysis/figures/selection/selection.h"
#include "analysis/figures/work.h"
#include "analysis/merge/merge.h"
#include "analysis/roofline/roofs.h"

#include <stdlib.h>

/* The job, with what the command line adds to it. */
static struct pw_job *read_job(const struct pw_report_options *options,
                               const struct pw_ceilings *ceilings, struct pw_error *error)
{
    g_autoptr(pw_job) job = pw_merge_if_needed(options->command.dir, options->command.model, error);
    if (!job || (ceilings && pw_check_ceilings(job, ceilings, error) < 0))
        return NULL;
    job->ceilings = ceilings;
    job->slowdown_percent = isnan(options->slowdown_percent) ? NULL : &options->slowdown_percent;
    PW_EACH (const struct pw_job_work, work, options->work)
        pw_set_work(job, work->unit, work->amount);
    return g_steal_pointer(&job);
}

/* These open the output last, so that a refusal leaves an earlier report alone. */

static int report_run(const struct pw_report_options *options, struct pw_error *error)
{
    g_autoptr(pw_ceilings) ceilings = NULL;
    if (options->ceilings && !(ceilings = pw_ceilings_read(options->ceilings, error)))
        return -1;
    g_autoptr(pw_job) whole = read_job(options, ceilings, error);
    g_autoptr(pw_job) part =
        whole && options->ranks ? pw_select_ranks(whole, options->ranks, error) : NULL;
    const struct pw_job *job = options->ranks ? part : whole;
    int row = job && options->function ? pw_find_function(job, options->function, error) : 0;
    FILE *out = job && row >= 0 ? pw_open_output(options->output, error) : NULL;
    if (!out)
        return -1;
    const struct pw_format *format = options->format;
    if (format->write) {
        g_autoptr(pw_function_view) view =
            options->function ? pw_function_view_create(job, row) : NULL;
        struct pw_request request = options->request;
        request.function = view;
        format->write(job, &request, out);
    } else if ((format->export ? format->export(job, &options->request, out, error)
                               : format->convert(options->command.dir, job, out, error)) < 0) {
        pw_close_output(out, options->output, NULL);
        return -1;
    }
    return pw_close_output(out, options->output, error);
}

static int report_steps(const struct pw_report_options *options, struct pw_error *error)
{
    const char *dir = options->dirs->len > 1 ? "the command line" : options->command.dir;
    if (options->function)
        return pw_fail(error, 0, "%s holds several runs; name one of its folders for --function",
                       dir);
    if (!options->format->write_steps || options->request.by)
        return pw_fail(error, 0, "%s holds several runs; name one of its folders for %s %s", dir,
                       options->request.by ? "--by" : "--format",
                       options->request.by ? options->request.by : options->format->name);
    if (options->work->len > 0 || options->ceilings || !isnan(options->slowdown_percent))
        return pw_fail(
            error, 0,
            "%s holds several runs; name one of its folders for --work, --ceilings or --slowdown",
            dir);
    if (options->ranks)
        return pw_fail(error, 0, "%s holds several runs; name one of its folders for --rank", dir);
    g_autoptr(pw_steps) steps = pw_steps_read(options->dirs, options->command.model, error);
    FILE *out = steps ? pw_open_output(options->output, error) : NULL;
    if (!out)
        return -1;
    options->format->write_steps(steps, &options->request, out);
    return pw_close_output(out, options->output, error);
}

int main(int argc, char **argv)
{
    struct pw_error error;
    struct pw_report_options options = pw_parse_report_options(argc, argv);
    g_autoptr(GPtrArray) dirs = options.dirs;
    G_GNUC_UNUSED g_autoptr(GArray) work = options.work;
    g_autoptr(GArray) ranks = options.ranks;
    bool has_steps = dirs->len > 1 || pw_is_folder_of_steps(options.command.dir);
    if ((has_steps ? report_steps(&options, &error) : report_run(&options, &error)) < 0) {
        pw_say("%s", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
