/* pwrwrap-merge */
#include "analysis/command.h"
#include "analysis/inputs.h"
#include "analysis/merge.h"
#include "analysis/model.h"
#include "analysis/report/wording.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct pw_error error;
    struct pw_command command = pw_parse_command(
        argc, argv, "Add up the rank files of a run, and any spools, into DIR/job.h5.", NULL);
    pw_wait_for_recorders(command.dir);
    g_autoptr(pw_job) job =
        pw_merge(command.dir, command.model ? command.model : PW_FITTED_MODEL, &error);
    if (!job || pw_merge_save(job, command.dir, &error) < 0) {
        pw_say("%s", error.text);
        return EXIT_FAILURE;
    }
    PW_EACH (const struct pw_warning, warning, job->warnings)
        pw_say("warning: %s", warning->text);
    g_autofree char *path = g_build_filename(command.dir, PW_JOB_FILE, NULL);
    printf("%s: %s\n", pw_printable(path), pw_total_line(job));
    return EXIT_SUCCESS;
}
