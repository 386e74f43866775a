/* Every process that /proc shows is a payer. */
#include "tools/monitor/ledger.h"

static void scan(struct pw_ledger *ledger, G_GNUC_UNUSED double seconds)
{
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int pid = (int)strtol(name, NULL, 10);
        struct pw_resident *resident = pid > 0 ? pw_census_visit(ledger->census, pid) : NULL;
        if (!resident)
            continue;
        resident->payer = pw_ledger_payer(ledger, name, resident->is_new);
        g_strlcpy(resident->payer->name, resident->name, sizeof resident->payer->name);
        resident->payer->user = pw_user_name(resident->uid);
        pw_census_claim(ledger->census, resident, ledger->claims);
    }
}

const struct pw_grouping pw_by_process = {"process", "processes", "pid", scan};
