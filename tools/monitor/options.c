#include "tools/monitor/options.h"

#include "common/clock.h"
#include "common/priors.h"
#include "common/quantity.h"
#include "common/text/cli.h"

/* Long enough for any scraper to collect the last figure of a job that has ended. */
#define SCRAPE_LINGER_NS (600 * PW_NS_PER_S)

static double quantity(const char *option, const char *text, const char *unit, double least,
                       double most)
{
    double value;
    struct pw_error error;
    if (pw_parse_quantity(text, unit, least, most, &value, &error) < 0)
        pw_refuse("%s: %s", option, error.text);
    return value;
}

static void choose_format(const char *name, struct pw_monitor_command *command)
{
    static const struct {
        const char *name;
        pw_monitor_format *write;
    } formats[] = {{"text", pw_monitor_text},
                   {"csv", pw_monitor_csv},
                   {"json", pw_monitor_json},
                   {"prometheus", pw_monitor_prometheus}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            command->write = formats[i].write;
    if (!command->write)
        pw_refuse("the formats are text, csv, json and prometheus, not '%s'", name);
    command->options.linger_ns =
        command->write == pw_monitor_prometheus ? SCRAPE_LINGER_NS : INT64_MAX;
}

/* Counters on a site's jobs would compete with those of their own profilers. */
static void choose_grouping(bool by_process, bool by_job, const char *weights,
                            struct pw_monitor_options *options)
{
    if (by_process && by_job)
        pw_refuse("give --by-process or --by-job, not both");
    if (weights && !by_process && !by_job)
        pw_refuse("--weigh-by needs --by-process or --by-job");
    options->grouping = by_process ? &pw_by_process : by_job ? &pw_by_job : NULL;
    options->with_counters = weights ? g_ascii_strcasecmp(weights, "counters") == 0 : by_process;
    if (weights && !options->with_counters && g_ascii_strcasecmp(weights, "time") != 0)
        pw_refuse("--weigh-by takes counters or time, not '%s'", weights);
}

static void choose_events(const char *text, struct pw_event_list *events)
{
    struct pw_error error;
    if (pw_choose_events(text && *text ? text : "none", events, &error) < 0)
        pw_refuse("%s", error.text);
    if (events->count > 0)
        pw_refuse("--events: '%s' is counted for a process, and only uncore events for a node",
                  events->events[0].name);
}

static double choose_watts_per_cpu(const char *text)
{
    const char *variable = "PWRWRAP_WATTS_PER_CPU", *given = text ? text : getenv(variable);
    return text || (given && *given) ? quantity(text ? "--watts-per-cpu" : variable, given, "W",
                                                PW_LEAST_WATTS_PER_CPU, PW_MOST_WATTS_PER_CPU)
                                     : 0;
}

void pw_parse_monitor_command(int argc, char **argv, struct pw_monitor_command *command)
{
    g_autofree char *interval = NULL, *duration = NULL, *format = NULL;
    g_autofree char *events = NULL, *weights = NULL, *watts = NULL;
    gboolean by_process = FALSE, by_job = FALSE;
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"interval", 'i', 0, text, &interval, "Time between samples; default 1000", "MS"},
        {"duration", 'd', 0, text, &duration, "Stop after this long; default at Ctrl-C", "S"},
        {"format", 'f', 0, text, &format, "The default is text", "text|csv|json|prometheus"},
        {"output", 'o', 0, text, &command->output, "Write to FILE", "FILE"},
        {"by-process", 0, 0, G_OPTION_ARG_NONE, &by_process, "Share it among all processes", NULL},
        {"by-job", 0, 0, G_OPTION_ARG_NONE, &by_job, "Share it among Slurm jobs", NULL},
        {"weigh-by", 0, 0, text, &weights, "The default is counters, but time for jobs",
         "counters|time"},
        {"events", 0, 0, text, &events, "Uncore events to count, such as bandwidth", "LIST"},
        {"watts-per-cpu", 0, 0, text, &watts, "Power of a busy CPU where there is no sensor", "W"},
        {0},
    };
    *command =
        (struct pw_monitor_command){.interval_ns = PW_NS_PER_S, .duration_ns = PW_ENDLESS_NS};
    pw_parse_options(argc, argv, "Chart this node's power and energy, with no application.",
                     entries, NULL);
    if (interval)
        command->interval_ns = llround(quantity("--interval", interval, "ms", 1, 864e5) * 1e6);
    if (duration)
        command->duration_ns = llround(quantity("--duration", duration, "s", 0.001, 1e9) * 1e9);
    choose_format(format ? format : "text", command);
    choose_grouping(by_process, by_job, weights, &command->options);
    choose_events(events, &command->options.events);
    command->options.watts_per_cpu = choose_watts_per_cpu(watts);
}
