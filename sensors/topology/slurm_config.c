#include "sensors/topology/slurm_config.h"

#include "common/rows.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_INCLUDE = 4 };

struct settings {
    const char *energy_type, *gather_type;
};

/* Without the prefixes, such as "acct_gather_energy/", that newer releases do not need. */
static void take_setting(const char *line, const char *key, const char **value)
{
    if (g_ascii_strncasecmp(line, key, strlen(key)) != 0)
        return;
    line += strlen(key) + strspn(line + strlen(key), " \t");
    if (*line != '=')
        return;
    g_autofree char *text = g_strstrip(g_strdelimit(g_ascii_strdown(line + 1, -1), "\"", ' '));
    g_auto(GStrv) parts = g_strsplit(text, "acct_gather_energy/", -1);
    g_autofree char *plain = g_strjoinv("", parts);
    *value = g_intern_string(plain);
}

/* NOLINTNEXTLINE(misc-no-recursion): to a bounded depth */
static bool read_settings(const char *path, int depth, struct settings *settings)
{
    g_autofree char *text = NULL, *folder = g_path_get_dirname(path);
    if (depth > DEEPEST_INCLUDE || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        line = g_strstrip(strsep(&line, "#"));
        take_setting(line, "AcctGatherEnergyType", &settings->energy_type);
        take_setting(line, "JobAcctGatherType", &settings->gather_type);
        if (g_ascii_strncasecmp(line, "include ", strlen("include ")) != 0)
            continue;
        const char *name = g_strstrip(line + strlen("include "));
        g_autofree char *included = g_build_filename(*name == '/' ? "/" : folder, name, NULL);
        read_settings(included, depth + 1, settings);
    }
    return true;
}

static bool find_settings(int root_fd, struct settings *settings)
{
    static const char *const usual[] = {"etc/slurm", "etc/slurm-llnl", "run/slurm/conf"};
    const char *named = getenv("SLURM_CONF");
    if (named && *named)
        return read_settings(named, 0, settings);
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (read_settings(pw_intern_printf("/proc/self/fd/%d/%s/slurm.conf", root_fd, usual[i]), 0,
                          settings))
            return true;
    return false;
}

const char *pw_slurm_energy_type(int root_fd, struct pw_problem *problem)
{
    static const char turn_on[] = "# an administrator can set AcctGatherEnergyType (to rapl, ipmi "
                                  "or pm_counters) and JobAcctGatherType";
    struct settings settings = {"none", "none"};
    struct pw_problem unread = {0};
    problem = problem ? problem : &unread;
    g_autofree char *sstat = g_find_program_in_path("sstat");
    if (!sstat || !find_settings(root_fd, &settings))
        pw_set_problem(problem, "# it is only for jobs under Slurm", 0, "there is no %s",
                       sstat ? "slurm.conf" : "sstat in PATH");
    else if (strcmp(settings.energy_type, "none") == 0 ||
             g_str_has_suffix(settings.gather_type, "none"))
        pw_set_problem(problem, turn_on, 0, "Slurm gathers no energy for jobs");
    else if (strcmp(settings.energy_type, "gpu") == 0)
        pw_set_problem(problem, turn_on, 0, "Slurm gathers only the energy of GPUs");
    else
        return settings.energy_type;
    return NULL;
}
