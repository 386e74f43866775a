#include "tools/ceilings/command.h"

#include "common/file.h"
#include "common/text/cli.h"
#include "common/text/escape.h"
#include "sensors/topology/machine.h"
#include "tools/ceilings/measure.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static void add_row(const char *name, double all, double one, double joules, const char *unit,
                    GString *out)
{
    const char *rate_unit = pw_intern_printf("%s/s", unit);
    if (isnan(all))
        return;
    g_string_append_printf(out, "%-20s %14s %14s", name, pw_si(all, rate_unit),
                           pw_si(one, rate_unit));
    if (!isnan(joules))
        g_string_append_printf(out, " %9.4g pJ/%s", joules * 1e12, unit);
    g_string_append_c(out, '\n');
}

static void describe(const struct pw_ceilings *ceilings, GString *out)
{
    static const char *const titles[PW_MEMORY_LEVELS] = {"L1 cache", "L2 cache", "L3 cache",
                                                         "Memory"};
    const struct pw_peaks *all = &ceilings->all, *one = &ceilings->one_core;
    bool has_energy = !isnan(ceilings->joules_per_flop);
    g_string_append_printf(out, "%s, %s at %.2f GHz, on %d of the %d CPUs of %s\n\n",
                           *ceilings->cpu_model ? pw_printable(ceilings->cpu_model) : "Unnamed CPU",
                           ceilings->vector_unit, ceilings->mhz * 1e-3, ceilings->cpu_count,
                           ceilings->node_cpu_count, pw_printable(ceilings->node));
    g_string_append_printf(out, "%-20s %14s %14s%s\n", "Ceiling", "Together", "One core",
                           has_energy ? "    Energy" : "");
    add_row("Double precision", all->flops_per_second, one->flops_per_second,
            ceilings->joules_per_flop, "flop", out);
    add_row("Single precision", all->single_flops_per_second, one->single_flops_per_second, NAN,
            "flop", out);
    for (int level = 0; level < PW_MEMORY_LEVELS; level++)
        add_row(titles[level], all->bytes_per_second[level], one->bytes_per_second[level],
                ceilings->joules_per_byte[level], "B", out);
    g_string_append(out, has_energy ? "\nEnergy is all that the packages and DRAM drew meanwhile.\n"
                                    : "\nNo energy: that needs a fast meter of the packages; see "
                                      "pwrwrap-doctor.\n");
}

/* A file is replaced whole or not at all, as several nodes may write it at once. */
static int save(const char *path, const char *text, struct pw_error *error)
{
    g_autofree char *target = realpath(path, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return pw_fail(error, 0, "%s is no plain file; --ceilings - writes to stdout", path);
    g_autofree char *folder = g_path_get_dirname(target ? target : path);
    if (access(folder, W_OK) < 0 || (target && access(target, W_OK) < 0))
        return pw_fail(error, errno, "cannot write %s", path);
    g_autoptr(GError) failure = NULL;
    if (text && !g_file_set_contents(target ? target : path, text, -1, &failure))
        return pw_fail(error, 0, "%s", failure->message);
    return 0;
}

static int run(const char *path, struct pw_ceilings *ceilings, bool as_json, struct pw_error *error)
{
    if (path && save(path, NULL, error) < 0) /* only to see that it could be */
        return -1;
    int root_fd = pw_open_sysroot(error);
    if (root_fd < 0)
        return -1;
    int result = pw_measure_ceilings(root_fd, ceilings, error);
    close(root_fd);
    if (result < 0)
        return -1;
    for (guint i = 0; i < ceilings->warnings->len; i++)
        pw_say("warning: %s", (const char *)ceilings->warnings->pdata[i]);
    g_autofree char *text = pw_ceilings_text(ceilings);
    g_autoptr(GString) out = g_string_new(as_json || !path ? text : NULL);
    if (out->len == 0)
        describe(ceilings, out);
    if (path && save(path, text, error) < 0)
        return -1;
    if (pw_write_all(STDOUT_FILENO, out->str, out->len) < 0)
        return pw_fail(error, errno, "cannot write to stdout");
    return 0;
}

int pw_ceilings_command(const char *path, const char *node, bool as_json)
{
    struct pw_error error;
    g_autoptr(pw_ceilings) ceilings = pw_ceilings_create();
    ceilings->node = g_intern_string(node);
    if (!*path)
        pw_refuse("--ceilings takes the name of a file");
    if (run(strcmp(path, "-") == 0 ? NULL : path, ceilings, as_json, &error) == 0)
        return EXIT_SUCCESS;
    pw_say("%s", error.text);
    return EXIT_FAILURE;
}
