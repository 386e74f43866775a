/* Writes the files of a made-up job on many nodes, for benchmarks and tests.
 *
 * The job is a molecular dynamics loop. Nodes differ by a percent or two in what they draw, and
 * every 25th, starting with the fourth, draws a fifth more. The same options give the same run. */
#include "config.h"

#include "bench/made_up_calls.h"
#include "format/hdf5/node_file.h"
#include "format/record/folder/run_folder.h"
#include "tests/support/simulation/simulation.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOCKETS = 2, OUTLIER_EVERY = 25, FIRST_OUTLIER = 3, BARRIER_SITE = 1 };

static const int64_t STARTED_UNIX_NS = INT64_C(1767225600) * 1000000000;

enum { STEP, NEIGHBOURS, FORCES, PAIRS, MESH, HALO, INTEGRATE };

static const struct pw_region regions[] = {[STEP] = {"step", -1},
                                           [NEIGHBOURS] = {"neighbours", STEP},
                                           [FORCES] = {"forces", STEP},
                                           [PAIRS] = {"pairs", FORCES},
                                           [MESH] = {"mesh", FORCES},
                                           [HALO] = {"halo", STEP},
                                           [INTEGRATE] = {"integrate", STEP}};

/* The last is where ranks wait for each other. */
static const struct {
    int32_t region;
    const char *call;
} phases[] = {{NEIGHBOURS, ""}, {PAIRS, ""},           {MESH, ""},      {MESH, "MPI_Alltoall"},
              {HALO, ""},       {HALO, "MPI_Waitall"}, {INTEGRATE, ""}, {STEP, "MPI_Allreduce"}};

static struct {
    int ranks, ranks_per_node, seed, processes, regions, distinct_nodes;
    double seconds, interval_ms, extra_power;
    gboolean unmetered, no_dram, sites, node_files, claims;
    char **tags, **dirs;
} options = {.ranks = 1024,
             .ranks_per_node = 128,
             .seed = 1,
             .processes = 1,
             .seconds = 30,
             .interval_ms = 26};

static const char *run_id(void)
{
    return pw_intern_printf("simulated-%d", options.seed);
}

static int node_count(void)
{
    return (options.ranks - 1) / options.ranks_per_node + 1;
}

static struct pw_scenario scenario_of(int node)
{
    guint32 node_seed = (guint32)options.seed * 1000003 + (guint32)node;
    g_autoptr(GRand) random = g_rand_new_with_seed(node_seed);
    int ranks = MIN(options.ranks_per_node, options.ranks - node * options.ranks_per_node);
    double outlier = node % OUTLIER_EVERY == FIRST_OUTLIER ? 0.2 : 0;
    return (struct pw_scenario){
        .seed = 1,
        .node_seed = node_seed,
        .extra_power = options.extra_power + outlier + g_rand_double_range(random, -0.02, 0.02),
        .ranks = ranks,
        .sockets = SOCKETS,
        .spare_cpus = (options.ranks_per_node - 1) / SOCKETS - (ranks - 1) / SOCKETS,
        .regions = options.regions ? options.regions : (int)G_N_ELEMENTS(phases) - 1,
        .interval_seconds = options.interval_ms / 1e3,
        .region_seconds = options.regions ? 0.28 / options.regions : 0.04,
        .jitter = 0.15,
        .imbalance = 0.08,
        .rank_spread = 0.03,
        .noise = 0.005,
        .has_dram = !options.no_dram};
}

static void describe_run(struct pw_run *run)
{
    run->run_id = run->id = run_id();
    run->launcher = "simulation";
    run->pwrwrap_version = PACKAGE_VERSION;
    run->ranks = options.ranks;
    for (char **tag = options.tags; tag && *tag; tag++) {
        g_auto(GStrv) halves = g_strsplit(*tag, "=", 2);
        if (g_strv_length(halves) == 2)
            PW_APPEND(run->tags, struct pw_tag, g_intern_string(halves[0]),
                      g_intern_string(halves[1]));
    }
}

/* The loop passes one call site at even intervals. */
static void trace_loop(struct pw_rank *rank, double seconds)
{
    const struct pw_phase *wait = PW_ROW(struct pw_phase, rank->phases, rank->phases->len - 1);
    if (wait->calls < 2)
        return;
    double step_seconds = seconds / (double)wait->calls;
    struct pw_edge edge = {BARRIER_SITE, BARRIER_SITE,           wait->calls - 1,
                           step_seconds, seconds - step_seconds, .stride = 1};
    edge.gap_count[PW_GAP_CLASSES - 1] = edge.count;
    edge.gap_seconds[PW_GAP_CLASSES - 1] = seconds - wait->seconds;
    while ((edge.count - 1) / edge.stride >= PW_CHECKPOINTS)
        edge.stride *= 2;
    for (int64_t k = 0; k * edge.stride < edge.count; k++)
        edge.checkpoint_seconds[k] = (float)((double)(1 + k * edge.stride) * step_seconds);
    g_array_append_vals(g_array_set_size(rank->edges, 0), &edge, 1);
    rank->calls_traced = wait->calls;
}

static void describe_rank(struct pw_rank *rank, int node, double seconds)
{
    int cpus_per_socket = (options.ranks_per_node - 1) / SOCKETS + 1;
    rank->rank = node * options.ranks_per_node + rank->rank_index;
    rank->command = "simulated-dynamics";
    rank->mpi_library = "simulated";
    rank->interposed = true;
    rank->binding = pw_intern_printf("%d", rank->rank_index % SOCKETS * cpus_per_socket +
                                               rank->rank_index / SOCKETS);
    if (options.regions)
        return;
    g_array_append_vals(g_array_set_size(rank->regions, 0), regions, G_N_ELEMENTS(regions));
    PW_EACH (struct pw_phase, phase, rank->phases) {
        phase->region = phases[phase->key].region;
        phase->call = phases[phase->key].call;
    }
    trace_loop(rank, seconds);
}

static void drop_meters(struct pw_record *record)
{
    g_array_set_size(record->node.domains, 0);
    for (int i = 0; i < SOCKETS; i++) {
        struct pw_socket *socket = pw_record_socket(record, i);
        struct pw_series *both[] = {&socket->timeline, &socket->intervals};
        for (size_t k = 0; k < G_N_ELEMENTS(both); k++) {
            struct pw_series old = *both[k];
            pw_series_init(both[k], pw_socket_width(&record->node, i));
            for (size_t at = 0; at < old.spans->len; at++) {
                struct pw_row row = pw_series_row(&old, at);
                pw_series_append(both[k], &row);
            }
            pw_series_clear(&old);
        }
    }
}

static void describe_node(struct pw_record *record)
{
    struct pw_node *node = &record->node;
    node->cpu_model = "Simulated CPU";
    node->governor = "performance";
    node->started = "2026-01-01T00:00:00Z";
    PW_APPEND(node->sources, struct pw_source, "simulated", !options.unmetered,
              options.unmetered ? "it is left out" : "", options.unmetered ? "put it in" : "");
    for (int i = 0; i < SOCKETS; i++) {
        struct pw_socket *socket = pw_record_socket(record, i);
        socket->package = i;
        socket->pinned = true;
        socket->samples = socket->intervals.spans->len;
        socket->cpus =
            pw_intern_printf("%d-%d", i * socket->cpu_count, (i + 1) * socket->cpu_count - 1);
    }
    if (options.unmetered)
        drop_meters(record);
}

static int write_node(struct pw_record *record, int index, struct pw_error *error)
{
    record->node.name = record->node.host = pw_intern_printf("node%04d", index);
    record->node.started_unix_ns = STARTED_UNIX_NS + index % 40 * INT64_C(1000000);
    PW_EACH_RANK (rank, record) {
        describe_rank(rank, index, (double)record->node.duration_ns * 1e-9);
        if (options.sites)
            pw_make_up_calls(rank, record);
    }
    if (!options.node_files)
        return pw_rank_files_write(record, options.dirs[0], error);
    g_autofree char *path = pw_node_file_path(options.dirs[0], record->node.name);
    return pw_node_file_write(record, path, error);
}

/* Simulates one node, and writes it and the nodes that repeat it. */
static int write_nodes_like(int first, struct pw_error *error)
{
    struct pw_scenario scenario = scenario_of(first);
    struct pw_simulation *simulation = pw_simulation_create(&scenario);
    pw_simulation_run(simulation, options.seconds);
    struct pw_record *record = pw_simulation_record(simulation);
    describe_run(&record->run);
    describe_node(record);
    int result = 0;
    for (int node = first; result == 0 && node < node_count(); node += options.distinct_nodes)
        result = write_node(record, node, error);
    pw_simulation_destroy(simulation);
    return result;
}

static int write_share(int process)
{
    struct pw_error error;
    for (int node = process; node < options.distinct_nodes; node += options.processes) {
        if (write_nodes_like(node, &error) < 0) {
            fprintf(stderr, "many-nodes: %s\n", error.text);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

static bool parse(int argc, char **argv, GError **failure)
{
    const GOptionEntry entries[] = {
        {"ranks", 0, 0, G_OPTION_ARG_INT, &options.ranks, "In all (1024)", "N"},
        {"ranks-per-node", 0, 0, G_OPTION_ARG_INT, &options.ranks_per_node, "(128)", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &options.seconds, "The job's length (30)", "S"},
        {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &options.interval_ms, "Of samples (26)", "MS"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &options.seed, "Another gives a repeat of the job", "N"},
        {"extra-power", 0, 0, G_OPTION_ARG_DOUBLE, &options.extra_power, "0.1 is 10% more", "X"},
        {"unmetered", 0, 0, G_OPTION_ARG_NONE, &options.unmetered, "Leave out all sensors", NULL},
        {"no-dram", 0, 0, G_OPTION_ARG_NONE, &options.no_dram, "Leave out those of DRAM", NULL},
        {"sites", 0, 0, G_OPTION_ARG_NONE, &options.sites, "And partners, waits and I/O", NULL},
        {"node-files", 0, 0, G_OPTION_ARG_NONE, &options.node_files, "As --files node", NULL},
        {"claim", 0, 0, G_OPTION_ARG_NONE, &options.claims, "Write " PW_CLAIM_FILE " too", NULL},
        {"regions", 0, 0, G_OPTION_ARG_INT, &options.regions, "In place of the usual ones", "N"},
        {"distinct-nodes", 0, 0, G_OPTION_ARG_INT, &options.distinct_nodes,
         "That are simulated; the rest repeat them, and must be full", "N"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.tags, "May be repeated", "KEY=VALUE"},
        {"processes", 0, 0, G_OPTION_ARG_INT, &options.processes, "That share the work (1)", "N"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.dirs, NULL, "DIR"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, &argc, &argv, failure) && options.dirs &&
           options.ranks > 0 && options.ranks_per_node > 0 && options.processes > 0 &&
           options.seconds > 0 && options.interval_ms > 0 && options.regions >= 0 &&
           (options.distinct_nodes == 0 ||
            (options.distinct_nodes > 0 && options.ranks % options.ranks_per_node == 0));
}

int main(int argc, char **argv)
{
    g_autoptr(GError) failure = NULL;
    if (!parse(argc, argv, &failure)) {
        fprintf(stderr, "many-nodes: %s\n", failure ? failure->message : "see --help");
        return EXIT_FAILURE;
    }
    if (options.distinct_nodes == 0 || options.distinct_nodes > node_count())
        options.distinct_nodes = node_count();
    if (g_mkdir_with_parents(options.dirs[0], 0777) < 0) {
        fprintf(stderr, "many-nodes: %s: %s\n", options.dirs[0], g_strerror(errno));
        return EXIT_FAILURE;
    }
    g_autofree char *claim_path = g_build_filename(options.dirs[0], PW_CLAIM_FILE, NULL);
    if (options.claims && !g_file_set_contents(claim_path, run_id(), -1, &failure)) {
        fprintf(stderr, "many-nodes: %s\n", failure->message);
        return EXIT_FAILURE;
    }
    for (int process = 1; process < options.processes; process++) {
        pid_t child = fork();
        if (child <= 0)
            return child == 0 ? write_share(process) : EXIT_FAILURE;
    }
    int result = write_share(0);
    for (int status; wait(&status) > 0;)
        result = status == 0 ? result : EXIT_FAILURE;
    return result;
}
