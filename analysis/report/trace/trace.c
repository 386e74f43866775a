/* A run as a Chrome trace, which Perfetto opens.
 *
 * The job is a process with its power by kind. Each node is a process too, with a counter for each
 * domain and gauge, and a thread for each rank and for the kernels of each GPU. Events are printed
 * as they come, being many. */
#include "analysis/figures/kernel_labels.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/load/fragments.h"
#include "analysis/model/domain_energy.h"
#include "analysis/report/json/kernels.h"
#include "analysis/report/report.h"
#include "analysis/report/trace/phases.h"
#include "analysis/symbols/names.h"
#include "common/clock.h"
#include "common/text/cli.h"

#include <stdlib.h>

/* About what a browser can load. Beyond these, bins are joined. */
enum { MOST_SLICES = 1000000, MOST_COUNTER_POINTS = 500000, JOB_PID = 1 };
enum { FIRST_GPU_TID = PW_MAX_RANKS + 1, KERNEL_COLUMNS = 160 };

struct trace {
    FILE *out;
    const struct pw_job *job;
    int64_t start_unix_ns;
    double slice_bin_seconds, counter_bin_seconds;
    int pid, rank_count;
    double node_start_seconds;
    double unplaced_kernel_seconds; /* which came too late for their GPU's timeline */
    struct pw_kernel_labels *labels;
    GHashTable *kernel_names; /* quoted labels, by symbol */
};

/* As a JSON string, interned. */
static const char *quoted(const char *text)
{
    json_t *string = json_string(pw_valid_text(text));
    char *encoded = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    const char *kept = g_intern_string(encoded);
    json_decref(string);
    free(encoded);
    return kept;
}

/* Whole microseconds, so that a slice ends exactly where the next begins. */
static long long microseconds(const struct trace *trace, double seconds)
{
    return llround(CLAMP(trace->node_start_seconds + seconds, 0, 1e12) * 1e6);
}

/* A trace's threads start at 1. */
static void name_track(const struct trace *trace, const char *level, int tid, const char *name)
{
    static const char start[] = "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_%s\",\"args\":";
    fputs(trace->pid == JOB_PID ? "\n" : ",\n", trace->out);
    fprintf(trace->out, start, trace->pid, tid, level, "name");
    fprintf(trace->out, "{\"name\":%s}},\n", quoted(name));
    fprintf(trace->out, start, trace->pid, tid, level, "sort_index");
    fprintf(trace->out, "{\"sort_index\":%d}}", tid ? tid : trace->pid);
}

/* Its value holds until its next point. */
static void write_point(const struct trace *trace, const char *name, const char *unit,
                        double seconds, double value)
{
    if (isfinite(value))
        fprintf(trace->out,
                ",\n{\"ph\":\"C\",\"pid\":%d,\"ts\":%lld,\"name\":%s,\"args\":{%s:%.6g}}",
                trace->pid, microseconds(trace, seconds), name, unit, value);
}

/* The rate of what was gained in each bin. NaN stands for no reading. */
static void write_counter(const struct trace *trace, const char *name, const char *unit,
                          const struct pw_series *bins, const double *gains)
{
    name = quoted(name);
    unit = quoted(*unit ? unit : "level");
    for (size_t next = 0, count = bins->spans->len; next < count;) {
        double start = pw_seconds(pw_series_row(bins, next).start_ns), end, gain = 0;
        do {
            gain += gains[next];
            end = pw_seconds(pw_series_row(bins, next++).end_ns);
        } while (next < count && end - start < trace->counter_bin_seconds);
        write_point(trace, name, unit, start, gain / (end - start));
        if (next == count)
            write_point(trace, name, unit, end, gain / (end - start));
    }
}

static void write_domain(const struct trace *trace, const struct pw_record *record,
                         const struct pw_domain *domain)
{
    const struct pw_socket *socket = record->sockets->pdata[MAX(domain->socket, 0)];
    const struct pw_series *bins = domain->socket == PW_WHOLE_NODE && record->timeline.spans->len
                                       ? &record->timeline
                                       : &socket->timeline;
    g_autofree double *joules = pw_domain_over_time(record, domain, bins);
    if (pw_domain_joules(record, domain) > 0)
        write_counter(trace, domain->name, "W", bins, joules);
}

/* A bin that has readings for only a part of its time has gained too little. */
static void write_gauge(const struct trace *trace, const struct pw_series *bins,
                        const struct pw_node_gauge *gauge)
{
    g_autofree double *gains = g_new(double, bins->spans->len + 1);
    for (size_t i = 0; i < bins->spans->len; i++) {
        struct pw_row bin = pw_series_row(bins, i);
        gains[i] = bin.values[gauge->column];
        if (gains[i] < 0.99 * gauge->lowest * pw_row_seconds(&bin))
            gains[i] = NAN;
    }
    write_counter(trace, gauge->name, gauge->unit, bins, gains);
}

static const char *name_of(const struct pw_rank *rank, const struct pw_phase *phase)
{
    g_autoptr(GString) name = g_string_new(phase->call);
    for (int at = phase->region; at >= 0;
         at = PW_ROW(struct pw_region, rank->regions, at)->parent) {
        g_string_prepend(name, name->len ? " > " : "");
        g_string_prepend(name, PW_ROW(struct pw_region, rank->regions, at)->name);
    }
    return quoted(name->len ? name->str : "(computation)");
}

static const char *category_of(const char *call)
{
    if (!*call)
        return "computation";
    return pw_is_mpi_call(call) ? "mpi" : PW_GPU_WAIT_KIND;
}

/* details are the event's further keys. */
static void write_slice(const struct trace *trace, int tid, const struct pw_slice *slice,
                        const char *details)
{
    long long start = microseconds(trace, slice->start_seconds);
    long long length = microseconds(trace, slice->end_seconds) - start;
    if (length > 0)
        fprintf(trace->out, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%lld,\"dur\":%lld,%s}",
                trace->pid, tid, start, length, details);
}

static const char *phase_details(const struct pw_rank *rank, int row)
{
    if (row < 0)
        return "\"cat\":\"computation\",\"name\":\"(shorter phases)\"";
    const struct pw_phase *phase = PW_ROW(struct pw_phase, rank->phases, row);
    return pw_intern_printf("\"cat\":\"%s\",\"name\":%s", category_of(phase->call),
                            name_of(rank, phase));
}

static void write_rank(const struct trace *trace, const struct pw_rank *rank)
{
    g_autoptr(GArray) slices = pw_lay_out_phases(rank, trace->slice_bin_seconds);
    g_autofree const char **details = g_new0(const char *, rank->phases->len + 1);
    name_track(trace, "thread", rank->rank + 1, pw_intern_printf("rank %d", rank->rank));
    PW_EACH (const struct pw_slice, slice, slices) {
        const char **own = &details[slice->phase + 1];
        *own = *own ? *own : phase_details(rank, slice->phase);
        write_slice(trace, rank->rank + 1, slice, *own);
    }
}

static const char *kernel_details(const struct trace *trace, const struct pw_rank *rank,
                                  const struct pw_kernel *kernel)
{
    const struct pw_kernel_name *name = pw_kernel_name_of(rank, kernel);
    const char *label = g_hash_table_lookup(trace->kernel_names, name->name);
    if (!label) {
        label = quoted(pw_kernel_label(trace->labels, pw_kernel_name(name->name), KERNEL_COLUMNS));
        g_hash_table_insert(trace->kernel_names, (void *)name->name, (void *)label);
    }
    return pw_intern_printf("\"cat\":%s,\"name\":%s,\"args\":{\"rank\":%d,\"phase\":%s}",
                            quoted(name->kind), label, rank->rank,
                            name_of(rank, PW_ROW(struct pw_phase, rank->phases, kernel->phase)));
}

/* ids gets the place among the details of each of the GPU's uses that is a kernel. */
static void list_kernels(struct trace *trace, const struct pw_record *record, int domain,
                         GArray *ids, GPtrArray *details)
{
    PW_EACH_RANK (rank, record) {
        PW_EACH (const struct pw_gpu_time, use, rank->gpu_times) {
            if (use->domain != domain || !pw_is_row(rank->kernels, use->kernel))
                continue;
            trace->unplaced_kernel_seconds += use->late_seconds + use->pending_seconds;
            while ((int)ids->len <= use->id)
                PW_APPEND(ids, int, PW_NO_SLICE);
            *PW_ROW(int, ids, use->id) = (int)details->len;
            g_ptr_array_add(details,
                            (void *)kernel_details(
                                trace, rank, PW_ROW(struct pw_kernel, rank->kernels, use->kernel)));
        }
    }
}

static void write_kernels(struct trace *trace, const struct pw_record *record, int domain)
{
    const struct pw_gpu_evidence *evidence = pw_gpu_evidence_find(record->gpus, domain);
    g_autoptr(GArray) ids = PW_ARRAY_OF(int);
    g_autoptr(GPtrArray) details = g_ptr_array_new();
    if (evidence)
        list_kernels(trace, record, domain, ids, details);
    if (details->len == 0)
        return;
    g_autoptr(GArray) slices =
        pw_lay_out_timeline(&evidence->series[PW_GPU_TIMELINE], ids, trace->slice_bin_seconds);
    name_track(trace, "thread", FIRST_GPU_TID + domain,
               pw_intern_printf("%s kernels",
                                PW_ROW(struct pw_domain, record->node.domains, domain)->name));
    PW_EACH (const struct pw_slice, slice, slices)
        write_slice(trace, FIRST_GPU_TID + domain, slice,
                    slice->phase < 0 ? "\"cat\":\"pooled\",\"name\":\"(shorter kernels)\""
                                     : details->pdata[slice->phase]);
}

static void write_node(const struct pw_record *record, void *context)
{
    struct trace *trace = context;
    trace->pid++;
    trace->node_start_seconds = pw_seconds(record->node.started_unix_ns - trace->start_unix_ns);
    name_track(trace, "process", 0, record->node.name);
    PW_EACH (const struct pw_domain, domain, record->node.domains)
        write_domain(trace, record, domain);
    PW_EACH (const struct pw_node_gauge, gauge, record->node.gauges)
        if (gauge->column >= 0 && gauge->seconds > 0)
            write_gauge(trace, &record->timeline, gauge);
    PW_EACH_RANK (rank, record) {
        guint row = pw_first_of_rank(trace->job->ranks, rank->rank);
        if (trace->job->whole &&
            (row == trace->job->ranks->len ||
             PW_ROW(struct pw_job_rank, trace->job->ranks, row)->rank != rank->rank))
            continue;
        write_rank(trace, rank);
        trace->rank_count++;
    }
    for (guint domain = 0; domain < record->node.domains->len; domain++)
        write_kernels(trace, record, (int)domain);
}

static void write_job(const struct trace *trace)
{
    const struct pw_job *job = trace->job;
    name_track(trace, "process", 0, pw_intern_printf("all nodes (%s)", job->energy_kind));
    PW_EACH (const struct pw_job_power, power, job->power) {
        const struct pw_job_power *last =
            PW_ROW(struct pw_job_power, job->power, job->power->len - 1);
        double watts = power->joules / power->seconds;
        write_point(trace, quoted(power->kind), "\"W\"", power->start_seconds, watts);
        if (power->start_seconds == last->start_seconds)
            write_point(trace, quoted(power->kind), "\"W\"", last->start_seconds + last->seconds,
                        watts);
    }
}

/* The length of a bin at which so many tracks, with an event in each bin, give the most events. */
static double least_bin_seconds(const struct pw_job *job, double tracks, int bins, double most)
{
    return tracks * bins > most ? job->seconds * tracks / most : 0;
}

static struct trace plan(const struct pw_job *job, FILE *out)
{
    struct trace trace = {.out = out, .job = job, .start_unix_ns = INT64_MAX / 2, .pid = JOB_PID};
    double phases = 0;
    PW_EACH (const struct pw_job_node, node, job->nodes)
        trace.start_unix_ns = CLAMP(node->started_unix_ns, 0, trace.start_unix_ns);
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        phases += MIN(rank->phase_count, pw_rank_timeline_limits.times_per_bin + 1);
    phases += (double)pw_gpu_total_of(job).used_count *
              MIN((int)job->region_kernels->len, pw_gpu_timeline_limits.times_per_bin + 1);
    trace.slice_bin_seconds =
        least_bin_seconds(job, phases, pw_rank_timeline_limits.bins, MOST_SLICES);
    trace.counter_bin_seconds =
        least_bin_seconds(job, job->domains->len + job->gauges->len, pw_socket_timeline_limits.bins,
                          MOST_COUNTER_POINTS);
    return trace;
}

static void warn(json_t *warnings, const char *text)
{
    pw_say("warning: %s", text);
    json_array_append_new(warnings, json_string(text));
}

static void write_metadata(const struct trace *trace)
{
    const struct pw_job *job = trace->job;
    json_t *warnings = json_array();
    if (trace->rank_count < (int)job->ranks->len)
        warn(warnings, pw_intern_printf("the trace lacks %s, whose rank files are gone; only "
                                        "--prune keeps their data",
                                        pw_plural(job->ranks->len - trace->rank_count, "rank")));
    if (trace->slice_bin_seconds > 0 && trace->rank_count > 0)
        warn(warnings, pw_intern_printf("phases are in bins of at least %s, so that a viewer can "
                                        "load the trace",
                                        pw_duration(trace->slice_bin_seconds)));
    if (trace->unplaced_kernel_seconds > 0)
        warn(warnings, pw_intern_printf("the trace lacks %s of kernels that were reported too late "
                                        "to be placed in time; the other reports count them",
                                        pw_duration(trace->unplaced_kernel_seconds)));
    json_t *metadata = json_pack("{ss ss ss ss ss so}", "id", job->id, "command", job->command,
                                 "started", job->started, "energy_kind", job->energy_kind, "note",
                                 "Within a bin of a rank's timeline, phases have their true length "
                                 "but not their true order.",
                                 "warnings", warnings);
    pw_json_set_overhead(metadata, pw_overhead_of(job));
    if (job->kernels->len > 0)
        pw_json_set(metadata, "kernels", pw_json_kernels(job));
    json_dumpf(metadata, trace->out, JSON_ENSURE_ASCII);
    json_decref(metadata);
}

int pw_trace_write(const char *dir, const struct pw_job *job, FILE *out, struct pw_error *error)
{
    g_autoptr(pw_kernel_labels) labels = pw_kernel_labels_of(job->kernels);
    g_autoptr(GHashTable) kernel_names = g_hash_table_new(g_str_hash, g_str_equal);
    struct trace trace = plan(job, out);
    trace.labels = labels;
    trace.kernel_names = kernel_names;
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    write_job(&trace);
    if (pw_each_record(dir, "Tracing", write_node, &trace, error) < 0)
        return -1;
    fputs("\n],\"metadata\":", out);
    write_metadata(&trace);
    fputs("}\n", out);
    return 0;
}
