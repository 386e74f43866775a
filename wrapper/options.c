#include "wrapper/options.h"

#include "common/priors.h"
#include "common/quantity.h"
#include "format/live/gpu_tools.h"
#include "format/live/io_table.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum option_id {
    OUTPUT,
    FILES,
    INTERVAL,
    EVENTS,
    TAG,
    WATTS_PER_CPU,
    SAMPLE_SOURCE,
    SAMPLE_RATE,
    DELAY,
    DURATION,
    START_PAUSED,
    REQUIRE_SENSORS,
    NO_KOKKOS,
    GPU_KERNELS,
    NO_GPU_RANGES,
    NO_IO,
    QUIET,
    SETTING_COUNT,
    HELP = SETTING_COUNT,
    VERSION,
    JOIN_PARENT, /* internal: see preload/unwrapped.c */
    OPTION_COUNT
};

static const double LONGEST_SECONDS = 1e8;

static const struct option_entry {
    const char *name, *argument, *variable, *help;
    enum pw_action action;
} table[OPTION_COUNT] = {
    [OUTPUT] = {"output", "DIR", "PWRWRAP_OUTPUT", "the run's folder (-o); default pwrwrap-ID"},
    [FILES] = {"files", "rank|node", PW_FILES_VARIABLE,
               "write a file for each rank (the default) or node"},
    [INTERVAL] = {"interval", "MS", "PWRWRAP_INTERVAL",
                  "mean time between samples; default 10 to 100"},
    [EVENTS] = {"events", "LIST", "PWRWRAP_EVENTS",
                "counters: names, default, cache, roofline, bandwidth or none"},
    [TAG] = {"tag", "KEY=VALUE", "PWRWRAP_TAG", "label the run; may be repeated"},
    [WATTS_PER_CPU] = {"watts-per-cpu", "W", "PWRWRAP_WATTS_PER_CPU",
                       "power of a busy CPU where there is no sensor"},
    [SAMPLE_SOURCE] = {"sample-source", NULL, "PWRWRAP_SAMPLE_SOURCE",
                       "find the energy of functions, lines and threads"},
    [SAMPLE_RATE] = {"sample-rate", "HZ", "PWRWRAP_SAMPLE_RATE",
                     "the same, so often in each thread; usually 397"},
    [DELAY] = {"delay", "S", "PWRWRAP_DELAY", "count the first S seconds as (paused)"},
    [DURATION] = {"duration", "S", "PWRWRAP_DURATION",
                  "profile for S seconds, and then pause again"},
    [START_PAUSED] = {"start-paused", NULL, "PWRWRAP_START_PAUSED",
                      "count all as (paused) until resumed"},
    [REQUIRE_SENSORS] = {"require-sensors", NULL, "PWRWRAP_REQUIRE_SENSORS",
                         "refuse to start rather than estimate"},
    [NO_KOKKOS] = {"no-kokkos", NULL, "PWRWRAP_NO_KOKKOS", "do not act as a Kokkos tool"},
    [GPU_KERNELS] = {"gpu-kernels", NULL, PW_KERNELS_VARIABLE,
                     "find the energy of CUDA kernels and copies"},
    [NO_GPU_RANGES] = {"no-gpu-ranges", NULL, PW_NO_RANGES_VARIABLE,
                       "do not make regions of NVTX and ROCTx ranges"},
    [NO_IO] = {"no-io", NULL, PW_NO_IO_VARIABLE, "do not tell file I/O and sleep from computation"},
    [QUIET] = {"quiet", NULL, "PWRWRAP_QUIET", "print no summary when the job ends (-q)"},
    [HELP] = {"help", NULL, NULL, "print this help", PW_SHOW_HELP},
    [VERSION] = {"version", NULL, NULL, "print the version", PW_SHOW_VERSION},
    [JOIN_PARENT] = {"join-parent", NULL, NULL, NULL, PW_JOIN_PARENT},
};

void pw_print_help(void)
{
    puts("Usage: mpirun ... pwrwrap [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
         "Record the energy that each rank and phase of PROGRAM spends.\n");
    for (const struct option_entry *entry = table; entry < table + JOIN_PARENT; entry++) {
        char flag[32];
        snprintf(flag, sizeof flag, "--%s %s", entry->name, entry->argument ? entry->argument : "");
        printf("  %-20s %s\n", flag, entry->help);
    }
    puts("\nEach option has a variable: PWRWRAP_OUTPUT, PWRWRAP_START_PAUSED=1 and so on.\n"
         "Afterwards, run pwrwrap-report on the run's folder. See pwrwrap(1).");
}

static int set_text(char *field, size_t size, const char *text, struct pw_error *error)
{
    if (!*text)
        return pw_fail(error, 0, "the value is empty");
    if (strlen(text) >= size)
        return pw_fail(error, 0, "the value is longer than %zu bytes", size - 1);
    snprintf(field, size, "%s", text);
    return 0;
}

static int set_switch(bool *field, const char *text, struct pw_error *error)
{
    int value = pw_parse_switch(text);
    *field = value > 0;
    return value < 0 ? pw_fail(error, 0, "'%s' is neither 1 nor 0", text) : 0;
}

static int set_files(bool *has_node_files, const char *text, struct pw_error *error)
{
    int value = pw_parse_files(text);
    *has_node_files = value > 0;
    return value < 0 ? pw_fail(error, 0, "'%s' is neither rank nor node", text) : 0;
}

static int add_tag(struct pw_options *options, const char *text, size_t length,
                   struct pw_error *error)
{
    size_t used = 0, key_length = strcspn(text, "=");
    if (key_length == 0 || key_length >= length)
        return pw_fail(error, 0, "'%.*s' is not KEY=VALUE", (int)length, text);
    while (options->tags[used])
        used += strlen(options->tags + used) + 1;
    if (used + length + 2 > sizeof options->tags)
        return pw_fail(error, 0, "all tags together are longer than %zu bytes",
                       sizeof options->tags - 2);
    memcpy(options->tags + used, text, length);
    return 0;
}

/* A variable cannot be repeated, so there a comma in front of KEY= starts another tag. */
static int add_tag_list(struct pw_options *options, const char *text, struct pw_error *error)
{
    while (*text) {
        size_t length = strcspn(text, ",");
        while (text[length] && text[length + 1 + strcspn(text + length + 1, ",=")] != '=')
            length += 1 + strcspn(text + length + 1, ",");
        size_t trimmed = length;
        while (trimmed > 0 && isspace((unsigned char)text[trimmed - 1]))
            trimmed--;
        if (add_tag(options, text, trimmed, error) < 0)
            return -1;
        text += length + strspn(text + length, ", ");
    }
    return 0;
}

static int set(struct pw_options *options, enum option_id id, const char *text,
               struct pw_error *error)
{
    switch (id) {
    case OUTPUT:
        return set_text(options->output, sizeof options->output - NAME_MAX, text, error);
    case FILES:
        return set_files(&options->has_node_files, text, error);
    case INTERVAL:
        return pw_parse_quantity(text, "ms", 1, 10000, &options->interval_ms, error);
    case EVENTS:
        return set_text(options->events, sizeof options->events, text, error);
    case TAG:
        return add_tag(options, text, strlen(text), error);
    case WATTS_PER_CPU:
        return pw_parse_quantity(text, "W", PW_LEAST_WATTS_PER_CPU, PW_MOST_WATTS_PER_CPU,
                                 &options->watts_per_cpu, error);
    case SAMPLE_SOURCE:
        return set_switch(&options->sample_source, text, error);
    case SAMPLE_RATE:
        options->sample_source = true;
        return pw_parse_quantity(text, "Hz", 10, 10000, &options->sample_hz, error);
    case DELAY:
        return pw_parse_quantity(text, "s", 0, LONGEST_SECONDS, &options->delay_seconds, error);
    case DURATION:
        return pw_parse_quantity(text, "s", 0.1, LONGEST_SECONDS, &options->duration_seconds,
                                 error);
    case START_PAUSED:
        return set_switch(&options->start_paused, text, error);
    case REQUIRE_SENSORS:
        return set_switch(&options->require_sensors, text, error);
    case NO_KOKKOS:
        return set_switch(&options->no_kokkos, text, error);
    case GPU_KERNELS:
        return set_switch(&options->gpu_kernels, text, error);
    case NO_IO:
        return set_switch(&options->no_io, text, error);
    case NO_GPU_RANGES:
        return set_switch(&options->no_gpu_ranges, text, error);
    default:
        return set_switch(&options->quiet, text, error);
    }
}

static int read_variables(struct pw_options *options, struct pw_error *error)
{
    for (enum option_id id = 0; id < SETTING_COUNT; id++) {
        const char *text = getenv(table[id].variable);
        if (!text || !*text)
            continue;
        if ((id == TAG ? add_tag_list(options, text, error) : set(options, id, text, error)) < 0)
            return pw_fail(error, 0, "%s: %s", table[id].variable, error->text);
    }
    return 0;
}

enum { LONG_OPTION = 256 };

/* Returns an option_id, OPTION_COUNT after the last, or -1. */
static int next_option(int argc, char **argv, struct pw_error *error)
{
    struct option long_options[OPTION_COUNT + 1] = {{0}};
    for (int id = 0; id < OPTION_COUNT; id++)
        long_options[id] =
            (struct option){table[id].name, table[id].argument != NULL, NULL, LONG_OPTION + id};
    const char *word = argv[optind ? optind : 1];
    int code = getopt_long(argc, argv, "+:o:qhV", long_options, NULL);
    switch (code) {
    case -1:
        return OPTION_COUNT;
    case 'o':
        /* To getopt, -output is -o utput. */
        if (strcmp(word, "-output") == 0 || strncmp(word, "-o=", 3) == 0)
            return pw_fail(error, 0, "'%s' is ambiguous: write -o DIR or --output DIR", word);
        return OUTPUT;
    case 'q':
        return QUIET;
    case 'h':
        return HELP;
    case 'V':
        return VERSION;
    case ':':
        return pw_fail(error, 0, "%s needs a value", word);
    case '?':
        return pw_fail(error, 0, "unknown option '%s'; see pwrwrap --help", word);
    default:
        return code - LONG_OPTION;
    }
}

int pw_parse_command_line(int argc, char **argv, struct pw_command_line *line,
                          struct pw_error *error)
{
    *line = (struct pw_command_line){.action = PW_RUN};
    line->options.has_other_nvtx_tool = pw_has_other_tool(PW_NVTX_TOOL_VARIABLE);
    line->options.has_other_cuda_tool = pw_has_other_tool(PW_CUDA_TOOL_VARIABLE);
    if (read_variables(&line->options, error) < 0)
        return -1;
    optind = 0;
    for (int id; (id = next_option(argc, argv, error)) != OPTION_COUNT;) {
        if (id < 0)
            return -1;
        if (id >= SETTING_COUNT) {
            line->action = table[id].action;
            return 0;
        }
        if (set(&line->options, id, table[id].argument ? optarg : "1", error) < 0)
            return pw_fail(error, 0, "--%s: %s", table[id].name, error->text);
    }
    line->program = argv + optind;
    return *line->program ? 0 : pw_fail(error, 0, "no program to run; see pwrwrap --help");
}
