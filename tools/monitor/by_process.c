/* Every process that /proc shows is a consumer. */
#include "tools/monitor/consumers.h"

#include "common/text/user_name.h"

static void scan(struct pw_consumers *consumers, G_GNUC_UNUSED double seconds)
{
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int pid = (int)strtol(name, NULL, 10);
        struct pw_scanned_process *process =
            pid > 0 ? pw_process_scan_visit(consumers->process_scan, pid) : NULL;
        if (!process)
            continue;
        process->consumer = pw_consumers_get(consumers, name, process->is_new);
        g_strlcpy(process->consumer->name, process->name, sizeof process->consumer->name);
        process->consumer->user = pw_user_name(process->uid);
        pw_process_scan_add_uses(consumers->process_scan, process, consumers->uses);
    }
}

const struct pw_grouping pw_by_process = {"process", "processes", "pid", scan};
