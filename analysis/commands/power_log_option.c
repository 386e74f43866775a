#include "analysis/commands/power_log_option.h"

#include "analysis/fill/log_formats.h"
#include "analysis/load/fragments.h"
#include "common/text/cli.h"

static int read_files(struct pw_log_import *import, const char *dir, char *const *paths,
                      struct pw_error *error)
{
    pw_wait_for_recorders(dir);
    if (pw_each_record(dir, "Reading", pw_log_import_want, import, error) < 0)
        return -1;
    if (import->nodes->len == 0)
        return pw_fail(error, 0, "%s has no rank files or pruned data, which a power log needs",
                       dir);
    for (; *paths; paths++)
        if (pw_read_power_log(import, *paths, error) < 0)
            return -1;
    return 0;
}

int pw_import_power_logs(const char *dir, char *const *paths, GTimeZone *zone,
                         struct pw_error *error)
{
    struct pw_error note;
    bool removes = g_ascii_strcasecmp(paths[0], "none") == 0 && !paths[1];
    g_autoptr(GHashTable) log = removes ? NULL : pw_power_log_load(dir);
    log = log ? log : pw_power_log_create();
    if (removes)
        return pw_power_log_save(log, dir, error);
    g_autoptr(pw_log_import) import = pw_log_import_create(zone);
    if (read_files(import, dir, paths, error) < 0)
        return -1;
    int covered = pw_log_import_finish(import, log, &note), all = (int)import->nodes->len;
    if (covered == 0) {
        pw_say("warning: the power log misses the run, so it changes nothing: %s", note.text);
        return 0;
    }
    if (covered < all)
        pw_say("warning: the power log misses %d of the %d nodes: %s", all - covered, all,
               note.text);
    return pw_power_log_save(log, dir, error);
}
