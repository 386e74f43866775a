/* pwrwrap-report */
#include "analysis/command.h"
#include "analysis/merge.h"
#include "analysis/report/report.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const struct format {
    const char *name;
    void (*write)(const struct pw_job *job, GString *out);
} formats[] = {{"text", pw_report_text}, {"json", pw_report_json}};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static int deliver(const GString *report, const char *path, struct pw_error *error)
{
    bool to_file = path && strcmp(path, "-") != 0;
    int fd = to_file ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : STDOUT_FILENO;
    if (fd < 0 || pw_write_all(fd, report->str, report->len) < 0 || close(fd) < 0)
        return pw_fail(error, errno, "cannot write %s", to_file ? path : "the report");
    return 0;
}

int main(int argc, char **argv)
{
    g_autofree char *format_name = NULL, *output = NULL;
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format_name, "text (the default) or json",
         "NAME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to FILE", "FILE"},
        {0},
    };
    struct pw_command command = pw_parse_command(
        argc, argv, "Show which rank and phase of a run spent each joule. Merges first if need be.",
        options);
    const struct format *format = find_format(format_name ? format_name : "text");
    if (!format) {
        pw_say("the formats are text and json, not '%s'", format_name);
        return PW_EXIT_USAGE;
    }
    if (output && (g_str_has_suffix(output, ".h5") || g_str_has_suffix(output, ".spool"))) {
        pw_say("%s is the name of a run's data, which a report must not replace", output);
        return PW_EXIT_USAGE;
    }
    struct pw_error error;
    g_autoptr(GString) report = g_string_new(NULL);
    g_autoptr(pw_job) job = pw_merge_if_needed(command.dir, command.model, &error);
    if (job)
        format->write(job, report);
    if (!job || deliver(report, output, &error) < 0) {
        pw_say("%s", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
