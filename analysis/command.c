#include "config.h"

#include "analysis/command.h"

#include "analysis/model.h"
#include "analysis/report/wording.h"
#include "format/run_folder.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

void pw_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), pw_printable(text));
}

static _Noreturn void refuse(const char *text)
{
    pw_say("%s; see %s --help", text, g_get_prgname());
    exit(PW_EXIT_USAGE);
}

static const char *known_model(const char *name)
{
    if (g_ascii_strcasecmp(name, PW_FITTED_MODEL) == 0)
        return PW_FITTED_MODEL;
    if (g_ascii_strcasecmp(name, PW_CPU_TIME_MODEL) != 0)
        refuse(pw_intern_printf("the models are fitted and cpu-time, not '%s'", name));
    return PW_CPU_TIME_MODEL;
}

/* Tab completion often ends at one of the run's files. */
static const char *folder_of(const char *path)
{
    g_autofree char *name = g_path_get_basename(path), *dir = g_path_get_dirname(path);
    bool is_ours = strcmp(name, PW_JOB_FILE) == 0 || pw_rank_of_name(name) >= 0;
    return is_ours && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_intern_string(dir)
                                                                : g_intern_string(path);
}

struct pw_command pw_parse_command(int argc, char **argv, const char *summary,
                                   const GOptionEntry *own)
{
    g_autofree char *model = NULL;
    g_auto(GStrv) dirs = NULL;
    gboolean version = FALSE;
    const GOptionEntry shared[] = {
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &model, "How to split energy: fitted or cpu-time",
         "NAME"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &dirs, NULL, "DIR"},
        {0},
    };
    setlocale(LC_CTYPE, ""); /* but numbers are written the same everywhere */
    g_autoptr(GError) failure = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    if (own)
        g_option_context_add_main_entries(context, own, NULL);
    g_option_context_add_main_entries(context, shared, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &failure))
        refuse(failure->message);
    if (version) {
        printf("%s " PACKAGE_VERSION "\n", g_get_prgname());
        exit(EXIT_SUCCESS);
    }
    if (!dirs || g_strv_length(dirs) != 1)
        refuse("give the folder of one run");
    return (struct pw_command){folder_of(dirs[0]), model ? known_model(model) : NULL};
}
