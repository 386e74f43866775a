#include "analysis/commands/command_line.h"

#include "analysis/model/model.h"
#include "common/quantity.h"
#include "format/record/folder/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char *known_model(const char *name)
{
    if (g_ascii_strcasecmp(name, PW_FITTED_MODEL) == 0)
        return PW_FITTED_MODEL;
    if (g_ascii_strcasecmp(name, PW_CPU_TIME_MODEL) != 0)
        pw_refuse("the models are fitted and cpu-time, not '%s'", name);
    return PW_CPU_TIME_MODEL;
}

/* Tab completion often ends at one of the run's files. */
static const char *folder_of(const char *path)
{
    g_autofree char *name = g_path_get_basename(path), *dir = g_path_get_dirname(path);
    bool is_ours = pw_is_data_name(name);
    return is_ours && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_intern_string(dir)
                                                                : g_intern_string(path);
}

GPtrArray *pw_parse_command_of_runs(int argc, char **argv, const char *summary,
                                    const GOptionEntry *own, const char *operands,
                                    const char **model)
{
    g_autofree char *model_name = NULL;
    g_auto(GStrv) paths = NULL;
    const GOptionEntry shared[] = {
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &model_name, "How to split energy",
         "fitted|cpu-time"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL, operands},
        {0},
    };
    pw_parse_options(argc, argv, summary, own, shared);
    *model = model_name ? known_model(model_name) : NULL;
    GPtrArray *dirs = g_ptr_array_new();
    for (char **path = paths; path && *path; path++)
        g_ptr_array_add(dirs, (void *)folder_of(*path));
    return dirs;
}

struct pw_command pw_parse_command(int argc, char **argv, const char *summary,
                                   const GOptionEntry *own)
{
    const char *model;
    g_autoptr(GPtrArray) dirs = pw_parse_command_of_runs(argc, argv, summary, own, "DIR", &model);
    if (dirs->len != 1)
        pw_refuse("give the folder of one run");
    return (struct pw_command){dirs->pdata[0], model};
}

/* By the application id in the header of an SQLite file. */
static bool is_ledger(const char *path)
{
    char id[4];
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool has_id = pread(fd, id, sizeof id, 68) == sizeof id;
    close(fd);
    return has_id && memcmp(id, "PWLG", sizeof id) == 0;
}

double pw_slowdown_in(const char *text)
{
    struct pw_error error;
    double percent;
    if (pw_parse_quantity(text, "%", 0, 1000, &percent, &error) < 0)
        pw_refuse("--slowdown: %s", error.text);
    return percent;
}

void pw_check_output_name(const char *path)
{
    if (path && is_ledger(path))
        pw_refuse("%s is a ledger, which a report must not replace", path);
    if (path && (g_str_has_suffix(path, ".h5") || g_str_has_suffix(path, ".spool")))
        pw_refuse("%s is the name of a run's data, which a report must not replace", path);
}

FILE *pw_open_output(const char *path, struct pw_error *error)
{
    FILE *out = path && strcmp(path, "-") != 0 ? fopen(path, "we") : stdout;
    if (!out)
        pw_fail(error, errno, "cannot write %s", path);
    return out;
}

int pw_close_output(FILE *out, const char *path, struct pw_error *error)
{
    const char *name = out == stdout ? "the report" : path;
    bool has_failed = ferror(out);
    return fclose(out) != 0 || has_failed ? pw_fail(error, errno, "cannot write %s", name) : 0;
}
