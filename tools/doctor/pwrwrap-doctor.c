/* pwrwrap-doctor */
#include "common/clock.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/text/cli.h"
#include "tools/ceilings/command.h"
#include "tools/doctor/diagnosis.h"
#include "wrapper/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* Where a launcher gives no local rank, the first to bind this name reports for the node. */
static bool reports_for_node(const struct pw_launch *launch)
{
    char name[PW_SOCKET_NAME_SIZE];
    g_snprintf(name, sizeof name, "pwrwrap-%u-%016" PRIx64 "-doctor", geteuid(),
               pw_hash_text(launch->key, launch->node));
    return launch->local_rank == 0 && (pw_link_bind(name) >= 0 || errno != EADDRINUSE);
}

/* srun passes a long line on in pieces, and mixes those of nodes that write at once. So the nodes
 * of a small step take turns, by the clock. */
static void wait_for_turn(void)
{
    enum { TURN_MS = 50, MOST_NODES = 64 };
    uint64_t node, nodes;
    const char *own = g_getenv("SLURM_NODEID"), *all = g_getenv("SLURM_STEP_NUM_NODES");
    if (!own || !all || pw_parse_u64(own, &node) < 0 || pw_parse_u64(all, &nodes) < 0 ||
        nodes < 2 || nodes > MOST_NODES)
        return;
    int64_t round_ms = (int64_t)nodes * TURN_MS, turn_ms = (int64_t)(node % nodes) * TURN_MS;
    pw_sleep_ms((round_ms + turn_ms - g_get_real_time() / 1000 % round_ms) % round_ms);
}

static int examine(struct pw_diagnosis *diagnosis, bool as_json)
{
    struct pw_error error;
    diagnosis->root_fd = pw_open_sysroot(&error);
    if (diagnosis->root_fd < 0) {
        pw_say("%s", error.text);
        return -1;
    }
    diagnosis->sources = PW_ARRAY_OF(struct pw_check);
    diagnosis->checks = PW_ARRAY_OF(struct pw_check);
    diagnosis->meter_checks = PW_ARRAY_OF(struct pw_meter_check);
    pw_examine_sensors(diagnosis);
    pw_examine_software(diagnosis);
    pw_examine_machine(diagnosis);

    g_autoptr(GString) out = g_string_new(NULL);
    (as_json ? pw_diagnosis_json : pw_diagnosis_text)(diagnosis, out);
    wait_for_turn();
    if (pw_write_all(STDOUT_FILENO, out->str, out->len) == 0)
        return 0;
    pw_say("cannot write the report: %s", g_strerror(errno));
    return -1;
}

int main(int argc, char **argv)
{
    static struct pw_diagnosis diagnosis;
    g_autofree char *format = NULL, *events = NULL, *library = NULL, *ceilings = NULL;
    gboolean require_sensors = FALSE;
    const GOptionEntry entries[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, "The default is text", "text|json"},
        {"events", 0, 0, G_OPTION_ARG_FILENAME, &events,
         "Counters to try; by default: default,bandwidth", "LIST"},
        {"require-sensors", 0, 0, G_OPTION_ARG_NONE, &require_sensors,
         "Fail unless the energy is measured, by meters that count", NULL},
        {"ceilings", 0, 0, G_OPTION_ARG_FILENAME, &ceilings,
         "Measure peak arithmetic and bandwidths instead, for a roofline", "FILE"},
        {PW_PROBE_OPTION, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &library},
        {0},
    };
    pw_parse_options(argc, argv, "Show what pwrwrap can measure on this node, and how to get more.",
                     entries, NULL);
    if (library)
        return pw_probe_library(library);
    bool as_json = format && g_ascii_strcasecmp(format, "json") == 0;
    if (format && !as_json && g_ascii_strcasecmp(format, "text") != 0)
        pw_refuse("the formats are text and json, not '%s'", format);
    if (ceilings && (events || require_sensors))
        pw_refuse("--ceilings goes with neither --events nor --require-sensors");
    struct pw_error error;
    if (pw_choose_events(events ? events : "default,bandwidth", &diagnosis.events, &error) < 0)
        pw_refuse("%s", error.text);

    pw_detect_launch(&diagnosis.launch);
    if (!reports_for_node(&diagnosis.launch))
        return EXIT_SUCCESS;
    if (ceilings)
        return pw_ceilings_command(ceilings, diagnosis.launch.node, as_json);
    bool failed = examine(&diagnosis, as_json) < 0 || (require_sensors && !diagnosis.trustworthy);
    _exit(failed ? EXIT_FAILURE : EXIT_SUCCESS); /* see meter_set.h */
}
