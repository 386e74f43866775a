#include "analysis/commands/merge_command.h"

#include "analysis/aggregate/external_total.h"
#include "analysis/commands/command_line.h"
#include "analysis/commands/power_log_option.h"
#include "analysis/figures/wording.h"
#include "analysis/merge/capacity.h"
#include "common/text/timestamp.h"
#include "format/record/folder/run_folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check_symbol_options(const struct pw_symbol_options *options)
{
    for (char **dir = options->debug_dirs; dir && *dir; dir++)
        if (!g_file_test(*dir, G_FILE_TEST_IS_DIR))
            pw_refuse("--debug-dir: '%s' is not a folder", *dir);
    for (char **map = options->source_maps; map && *map; map++)
        if (**map == '=' || !strchr(*map, '='))
            pw_refuse("--source-map takes two folders as OLD=NEW, not '%s'", *map);
}

struct pw_merge_options pw_parse_merge_command(char *const *argv)
{
    static struct pw_symbol_options symbols; /* its lists last as long as the program */
    gboolean prune = FALSE;
    static char **power_logs;
    g_autofree char *total = NULL, *zone = NULL, *processes = NULL;
    const GOptionEntry own[] = {
        {"prune", 0, 0, G_OPTION_ARG_NONE, &prune,
         "Move the raw data into job.h5, check it, and remove the rank or node files", NULL},
        {"processes", 0, 0, G_OPTION_ARG_FILENAME, &processes,
         "Merge in this many, not in one for each core that it may use", "N"},
        {"total-joules", 0, 0, G_OPTION_ARG_FILENAME, &total,
         "An outside total, such as sacct's ConsumedEnergyRaw, or none", "J"},
        {"power-log", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &power_logs,
         "Meter the nodes by a CSV of time, node and watts, or Prometheus' answer", "FILE"},
        {"time-zone", 0, 0, G_OPTION_ARG_FILENAME, &zone,
         "Of the log's times that name none, such as UTC or Europe/Berlin", "ZONE"},
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &symbols.debug_dirs,
         "Also look here for debug files and copies of the binaries", "DIR"},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &symbols.source_maps,
         "Read source files that were under OLD from NEW", "OLD=NEW"},
        {0},
    };
    g_autoptr(GPtrArray) words = g_ptr_array_new(); /* which parsing reorders */
    for (char *const *word = argv; *word; word++)
        g_ptr_array_add(words, *word);
    g_ptr_array_add(words, NULL);
    struct pw_command command = pw_parse_command(
        (int)words->len - 1, (char **)words->pdata,
        "Add up the rank or node files of a run, and any spools, into DIR/job.h5.\n"
        "Under mpirun or srun, the ranks share the run's nodes.",
        own);
    struct pw_merge_options options = {.dir = command.dir,
                                       .model = command.model,
                                       .prune = prune,
                                       .sets_external_total = total != NULL,
                                       .power_logs = power_logs,
                                       .symbols = symbols};
    check_symbol_options(&symbols);
    struct pw_error error;
    if (total && pw_parse_external_total(total, &options.external_joules, &error) < 0)
        pw_refuse("--total-joules: %s", error.text);
    if (zone && !(options.log_zone = pw_time_zone(zone, &error)))
        pw_refuse("--time-zone: %s", error.text);
    if ((options.most_processes = pw_requested_processes(processes, &error)) < 0)
        pw_refuse("%s", error.text);
    return options;
}

int pw_run_merge_command(const struct pw_merge_options *options, const struct pw_work_queue *queue)
{
    struct pw_error error;
    struct pw_pruned pruned = {0};
    if (options->power_logs &&
        pw_import_power_logs(options->dir, options->power_logs, options->log_zone, &error) < 0) {
        pw_work_queue_close(queue);
        pw_say("--power-log: %s", error.text);
        return EXIT_FAILURE;
    }
    g_autoptr(pw_job) job = pw_merge_and_save(options, queue, &pruned, &error);
    if (!job) {
        pw_say("%s", error.text);
        return EXIT_FAILURE;
    }
    PW_EACH (const struct pw_warning, warning, job->warnings)
        pw_say("warning: %s", warning->text);
    g_autofree char *path = g_build_filename(options->dir, PW_JOB_FILE, NULL);
    printf("%s: %s; %s\n", pw_printable(path), pw_total_line(job), pw_scope_line(job));
    if (job->external_joules > 0 && job->external_scale == 0)
        printf("That is %.1f%% of the outside total of %s\n",
               pw_percent(job->joules, job->external_joules), pw_si(job->external_joules, "J"));
    const char *kind = pruned.node_file_count == 0                   ? "rank file"
                       : pruned.node_file_count == pruned.file_count ? "node file"
                                                                     : "file";
    if (options->prune)
        printf("It holds the raw data, and was checked; removed %s (%s)\n",
               pw_plural(pruned.file_count, kind), pw_si((double)pruned.bytes, "B"));
    return EXIT_SUCCESS;
}

int pw_run_merge_on_each_rank(struct pw_merge_options options, const struct pw_launch *launch)
{
    if (launch->size > 1 && options.most_processes == 0)
        options.most_processes = 1;
    return pw_run_merge_command(&options, NULL);
}

int pw_run_merge_on_first_rank(const struct pw_merge_options *options,
                               const struct pw_launch *launch, const char *why)
{
    if (launch->rank != 0)
        return EXIT_SUCCESS;
    pw_say("one rank merges alone, since %s", why);
    return pw_run_merge_command(options, NULL);
}
