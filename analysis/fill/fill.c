#include "analysis/fill/fill.h"

#include "analysis/fill/expected_power.h"
#include "analysis/model/domain_energy.h"
#include "analysis/model/estimate.h"
#include "analysis/model/fit/fit.h"
#include "analysis/model/socket_usage.h"
#include "common/clock.h"

#include <math.h>

#define DELIVERY_NS (10 * PW_NS_PER_MS) /* from a reading to its place in a timeline */

static const double LEAST_GOOD_SECONDS = 0.2, LEAST_ESTIMATED_SECONDS = 2;

/* The bar of a filling, as a share of it: the least, and what is added if the meter was lost for
 * all of the run, or if the CPUs' load was quite another and nothing is known of its effect. */
static const double LEAST_FILL_ERROR = 0.05, UNSEEN_ERROR = 0.25, OTHER_LOAD_ERROR = 0.5;

/* One domain that is being filled. Arrays are by bin. */
struct filling {
    struct pw_record *record;
    struct pw_domain *domain;
    int index;
    struct pw_series *bins;
    double *joules, *busy_seconds;
    bool *is_good;
    double good_seconds, good_load; /* the load in busy CPUs */
    struct pw_expected_power expected;
};

#define EACH_FAULT(fault, filling)                                                   \
    PW_EACH (struct pw_meter_fault_row, fault, (filling)->record->node.meter_faults) \
        if (fault->domain == (filling)->index)

static bool is_a(const struct pw_meter_fault_row *fault, const char *kind)
{
    return strcmp(fault->kind, kind) == 0;
}

static double overlap_seconds(const struct pw_row *row, int64_t start_ns, int64_t end_ns)
{
    return pw_seconds(MAX(MIN(row->end_ns, end_ns) - MAX(row->start_ns, start_ns), 0));
}

/* Includes the row that got the step with which the fault ended. */
static bool touches(const struct filling *filling, const struct pw_meter_fault_row *fault,
                    const struct pw_row *row)
{
    return row->end_ns > fault->start_ns &&
           row->start_ns - fault->end_ns - DELIVERY_NS < filling->domain->update_ns;
}

static bool is_good(const struct filling *filling, const struct pw_row *row)
{
    EACH_FAULT (fault, filling)
        if (touches(filling, fault, row))
            return false;
    return true;
}

static double *value_at(struct pw_series *series, size_t row, int column)
{
    return PW_ROW(double, series->values, row *(size_t)series->width + (size_t)column);
}

static void drop_bad_intervals(const struct filling *filling, struct pw_series *intervals)
{
    for (size_t i = 0; i < intervals->spans->len; i++) {
        struct pw_row row = pw_series_row(intervals, i);
        if (!is_good(filling, &row))
            *value_at(intervals, i, filling->domain->column) = NAN;
    }
}

/* The part of an amount by bin that falls within the fault. */
static double amount_in(const struct filling *filling, const struct pw_meter_fault_row *fault,
                        const double *amounts, bool are_rates)
{
    double sum = 0;
    for (size_t bin = 0; bin < filling->bins->spans->len; bin++) {
        struct pw_row row = pw_series_row(filling->bins, bin);
        sum += amounts[bin] * overlap_seconds(&row, fault->start_ns, fault->end_ns) /
               (are_rates ? 1 : pw_row_seconds(&row));
    }
    return sum;
}

static double *resampled(const struct pw_series *series, int column, const struct pw_series *onto)
{
    double *amounts = g_new0(double, onto->spans->len + 1);
    pw_series_resample(series, column, onto, amounts);
    return amounts;
}

/* What the socket's own model, fitted on the good intervals, expects in each bin. */
static void add_fitted_guide(const struct filling *filling,
                             struct pw_cpu_per_phase *const *cpu_per_phase, GPtrArray *guides)
{
    const struct pw_domain *domain = filling->domain;
    struct pw_usage *usage =
        pw_socket_usage_create(filling->record, domain->socket, cpu_per_phase, NULL);
    struct pw_fitted_meter meter = pw_meter_of(domain);
    bool has_data;
    struct pw_model *model = pw_model_fit(usage, &meter, &has_data);
    if (model) {
        struct pw_split *split = pw_split_create(usage, model, NULL);
        for (size_t bin = 0; bin < usage->bins.spans->len; bin++)
            *value_at(&usage->bins, bin, domain->column) = split->bin_joules[bin];
        g_ptr_array_add(guides, resampled(&usage->bins, domain->column, filling->bins));
        pw_split_destroy(split);
    }
    pw_model_destroy(model);
    pw_usage_destroy(usage);
}

/* A GPU's gauges are named after it, as in "gpu-0-compute". */
static void add_gpu_guides(const struct filling *filling, GPtrArray *guides)
{
    const struct pw_series *timeline = &filling->record->timeline;
    g_autofree char *prefix = g_strdup_printf("%s-", filling->domain->name);
    PW_EACH (const struct pw_node_gauge, gauge, filling->record->node.gauges)
        if (g_str_has_prefix(gauge->name, prefix) && strcmp(gauge->kind, "gpu-utilisation") == 0 &&
            gauge->column >= 0 && gauge->column < timeline->width)
            g_ptr_array_add(guides, resampled(timeline, gauge->column, filling->bins));
}

/* Of the sockets that the domain covers. */
static double *busy_seconds_of(const struct filling *filling)
{
    const struct pw_record *record = filling->record;
    const struct pw_domain *domain = filling->domain;
    double *seconds = g_new0(double, filling->bins->spans->len + 1);
    int own = domain->socket != PW_WHOLE_NODE || domain->package < 0
                  ? domain->socket
                  : pw_record_socket_of(record, domain->package);
    for (int i = 0; i < record->node.socket_count; i++)
        if (own == PW_WHOLE_NODE || own == i)
            pw_series_resample(&((struct pw_socket *)record->sockets->pdata[i])->timeline,
                               PW_SOCKET_BUSY_S, filling->bins, seconds);
    return seconds;
}

static void learn_power(struct filling *filling, struct pw_cpu_per_phase *const *cpu_per_phase)
{
    const struct pw_domain *domain = filling->domain;
    double good_joules = pw_domain_joules(filling->record, domain);
    filling->good_seconds = pw_seconds(filling->record->node.duration_ns);
    EACH_FAULT (fault, filling) {
        if (is_a(fault, PW_LONG_MEAN_FAULT))
            fault->counted_joules = amount_in(filling, fault, filling->joules, false);
        good_joules -= fault->counted_joules;
        filling->good_seconds -= fault->lost_seconds;
    }
    g_autoptr(GPtrArray) guides = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(guides, busy_seconds_of(filling));
    if (domain->socket != PW_WHOLE_NODE && domain->in_total)
        add_fitted_guide(filling, cpu_per_phase, guides);
    else if (pw_is_kind(domain, "gpu"))
        add_gpu_guides(filling, guides);
    double mean_watts = fmax(good_joules, 0) / fmax(filling->good_seconds, LEAST_GOOD_SECONDS);
    filling->expected = pw_expect_power(&(struct pw_power_evidence){
        filling->bins, filling->joules, filling->is_good, mean_watts, guides});
}

static double relative_error(const struct filling *filling, const struct pw_meter_fault_row *fault)
{
    double load = amount_in(filling, fault, filling->busy_seconds, false) /
                  pw_seconds(fault->end_ns - fault->start_ns);
    double other_load = fabs(load - filling->good_load) / fmax(fmax(load, filling->good_load), 1);
    double unseen = 1 - filling->good_seconds / pw_seconds(filling->record->node.duration_ns);
    return fmin(LEAST_FILL_ERROR + PW_Z_95 * filling->expected.scatter + UNSEEN_ERROR * unseen +
                    (filling->expected.is_guided ? 0 : OTHER_LOAD_ERROR * other_load),
                1);
}

/* With nothing to learn from, it is as for a node without a meter. */
static double estimate(const struct filling *filling, const struct pw_meter_fault_row *fault)
{
    const struct pw_domain *domain = filling->domain;
    if (fault->lost_seconds < LEAST_ESTIMATED_SECONDS)
        return 0;
    struct pw_node_power power = pw_power_of_record(filling->record);
    const struct pw_socket *socket =
        domain->socket == PW_WHOLE_NODE ? NULL : filling->record->sockets->pdata[domain->socket];
    int cpu_count = socket ? MAX(socket->cpu_count, 1) : power.cpu_count;
    g_autofree double *watts = g_new0(double, filling->bins->spans->len + 1);
    for (size_t bin = 0; bin < filling->bins->spans->len; bin++) {
        struct pw_row row = pw_series_row(filling->bins, bin);
        double load =
            pw_load_of(&power, filling->busy_seconds[bin] / pw_row_seconds(&row) / cpu_count, NAN);
        for (int kind = 0; kind < PW_ESTIMATED_KINDS; kind++)
            if (pw_is_kind(domain, "node") || pw_is_kind(domain, pw_estimated_kinds[kind]))
                watts[bin] += pw_watts_at(&power, kind, load, NAN).watts;
    }
    return amount_in(filling, fault, watts, true) * cpu_count / power.cpu_count;
}

/* Sets the fault's filled_joules and error_joules. */
static void decide(const struct filling *filling, struct pw_meter_fault_row *fault)
{
    double counted = fault->counted_joules;
    if (!fault->regular || filling->good_seconds < LEAST_GOOD_SECONDS) {
        bool is_nonsense = is_a(fault, PW_JUMP_FAULT);
        fault->error_joules = fault->filled_joules =
            fmax(is_nonsense ? 0 : counted, estimate(filling, fault));
        return;
    }
    double lost_share = fault->lost_seconds / pw_seconds(fault->end_ns - fault->start_ns);
    double joules = lost_share * amount_in(filling, fault, filling->expected.watts, true);
    fault->error_joules = joules * relative_error(filling, fault);
    if (is_a(fault, PW_UNOPENED_FAULT)) /* no program can use a GPU before its driver is up */
        joules = filling->expected.least_watts * fault->lost_seconds;
    if (fault->wrap_joules > 0) /* what is missing is a whole number of wraps */
        joules =
            counted + fault->wrap_joules * fmax(round((joules - counted) / fault->wrap_joules), 0);
    fault->filled_joules = joules;
}

/* The bins of the stretch keep their sum, with the filling in place of what was counted, and
 * divide it as the expected power has it. */
static void spread(struct filling *filling, const struct pw_meter_fault_row *fault)
{
    double joules = fault->filled_joules - fault->counted_joules, weight = 0;
    g_autofree double *weights = g_new0(double, filling->bins->spans->len + 1);
    for (size_t bin = 0; bin < filling->bins->spans->len; bin++) {
        struct pw_row row = pw_series_row(filling->bins, bin);
        if (!touches(filling, fault, &row))
            continue;
        joules += filling->joules[bin];
        weight += weights[bin] = fmax(filling->expected.watts[bin], 1e-9) * pw_row_seconds(&row);
    }
    for (size_t bin = 0; bin < filling->bins->spans->len; bin++)
        if (weights[bin] > 0)
            filling->joules[bin] = fmax(joules, 0) * weights[bin] / weight;
}

static void find_good_bins(struct filling *filling)
{
    double seconds = 0, busy_seconds = 0;
    for (size_t bin = 0; bin < filling->bins->spans->len; bin++) {
        struct pw_row row = pw_series_row(filling->bins, bin);
        filling->is_good[bin] = is_good(filling, &row);
        seconds += filling->is_good[bin] ? pw_row_seconds(&row) : 0;
        busy_seconds += filling->is_good[bin] ? filling->busy_seconds[bin] : 0;
    }
    filling->good_load = seconds > 0 ? busy_seconds / seconds : 0;
}

static void fill_bins(struct filling *filling, struct pw_cpu_per_phase *const *cpu_per_phase)
{
    size_t count = filling->bins->spans->len;
    g_autofree double *joules = filling->joules =
        pw_domain_over_time(filling->record, filling->domain, filling->bins);
    g_autofree double *busy_seconds = filling->busy_seconds = busy_seconds_of(filling);
    g_autofree bool *good = filling->is_good = g_new(bool, count + 1);
    find_good_bins(filling);
    learn_power(filling, cpu_per_phase);
    EACH_FAULT (fault, filling) {
        decide(filling, fault);
        spread(filling, fault);
    }
    g_free(filling->expected.watts);
    double sum = 0;
    for (size_t bin = 0; bin < count; bin++) {
        sum += joules[bin];
        if (filling->domain->column >= 0)
            *value_at(filling->bins, bin, filling->domain->column) = joules[bin] * 1e6;
    }
    if (filling->domain->socket == PW_WHOLE_NODE)
        filling->domain->joules = sum;
}

static void fill_domain(struct pw_record *record, int index,
                        struct pw_cpu_per_phase *const *cpu_per_phase)
{
    struct pw_domain *domain = PW_ROW(struct pw_domain, record->node.domains, index);
    struct filling filling = {record, domain, index, &record->timeline};
    if (domain->socket != PW_WHOLE_NODE) {
        struct pw_socket *socket = record->sockets->pdata[domain->socket];
        drop_bad_intervals(&filling, &socket->intervals);
        filling.bins = &socket->timeline;
    }
    /* One that has counted nothing is left out, and its socket estimated. */
    if (pw_domain_joules(record, domain) > 0 && filling.bins->spans->len > 0)
        fill_bins(&filling, cpu_per_phase);
}

/* The node's timeline ends with the last reading, and is missing if its file is. */
static void copy_node_timeline(struct pw_record *filled, const struct pw_record *record)
{
    struct pw_series *timeline = &filled->timeline;
    int width = pw_socket_width(&record->node, PW_WHOLE_NODE);
    pw_series_init(timeline, MAX(MAX(width, record->timeline.width), 1));
    timeline->bin_ns = record->timeline.bin_ns;
    int64_t reached_ns = 0;
    for (size_t i = 0; record->timeline.width >= width && i < record->timeline.spans->len; i++) {
        struct pw_row row = pw_series_row(&record->timeline, i);
        pw_series_append(timeline, &row);
        reached_ns = row.end_ns;
    }
    int64_t duration_ns = record->node.duration_ns;
    int64_t step_ns = MAX(duration_ns / pw_node_timeline_limits.bins, 100 * PW_NS_PER_MS);
    g_autofree double *zeros = g_new0(double, (size_t)timeline->width);
    for (; reached_ns < duration_ns; reached_ns += step_ns)
        pw_series_append(
            timeline, &(struct pw_row){reached_ns, MIN(reached_ns + step_ns, duration_ns), zeros});
}

static GArray *copy_of(GArray *rows)
{
    GArray *copy = g_array_sized_new(FALSE, TRUE, g_array_get_element_size(rows), rows->len);
    return g_array_append_vals(copy, rows->data, rows->len);
}

static struct pw_socket *copy_socket(const struct pw_socket *socket)
{
    struct pw_socket *copy = g_new(struct pw_socket, 1);
    *copy = *socket;
    copy->timeline.values = copy_of(socket->timeline.values);
    copy->intervals.values = copy_of(socket->intervals.values);
    return copy;
}

static void destroy_socket_copy(void *object)
{
    struct pw_socket *copy = object;
    g_array_unref(copy->timeline.values);
    g_array_unref(copy->intervals.values);
    g_free(copy);
}

struct pw_record *pw_filled_record_create(const struct pw_record *record,
                                          struct pw_cpu_per_phase *const *cpu_per_phase)
{
    if (record->node.meter_faults->len == 0)
        return NULL;
    struct pw_record *filled = g_new(struct pw_record, 1);
    *filled = *record;
    filled->node.domains = copy_of(record->node.domains);
    filled->node.meter_faults = copy_of(record->node.meter_faults);
    filled->sockets = g_ptr_array_new_with_free_func(destroy_socket_copy);
    for (guint i = 0; i < record->sockets->len; i++)
        g_ptr_array_add(filled->sockets, copy_socket(record->sockets->pdata[i]));
    copy_node_timeline(filled, record);
    for (int i = 0; i < (int)record->node.domains->len; i++)
        if (pw_meter_was_faulty(&record->node, i, 0, INT64_MAX))
            fill_domain(filled, i, cpu_per_phase);
    return filled;
}

void pw_filled_record_destroy(struct pw_record *filled)
{
    if (!filled)
        return;
    g_array_unref(filled->node.domains);
    g_array_unref(filled->node.meter_faults);
    g_ptr_array_unref(filled->sockets);
    pw_series_clear(&filled->timeline);
    g_free(filled);
}

/* A rest is worked out from its whole and the parts of that. */
static bool depends_on(const struct pw_domain *asked, const struct pw_domain *domain)
{
    return asked == domain ||
           (pw_is_kind(asked, "rest") &&
            (strcmp(domain->name, asked->whole) == 0 || strcmp(domain->whole, asked->whole) == 0));
}

/* A split may have only one socket's part of the domain, and then has that part of the error. */
void pw_split_add_fill_errors(struct pw_split *split, const struct pw_record *record,
                              const struct pw_domain *domain)
{
    if (record->node.meter_faults->len == 0)
        return;
    const struct pw_series *bins = &split->usage->bins;
    g_autofree double *whole = pw_domain_over_time(record, domain, bins);
    g_autofree double *errors = g_new0(double, bins->spans->len + 1);
    PW_EACH (const struct pw_meter_fault_row, fault, record->node.meter_faults) {
        if (!depends_on(domain, PW_ROW(struct pw_domain, record->node.domains, fault->domain)))
            continue;
        double watts = fault->error_joules / pw_seconds(fault->end_ns - fault->start_ns);
        for (size_t bin = 0; bin < bins->spans->len; bin++) {
            struct pw_row row = pw_series_row(bins, bin);
            double joules = watts * overlap_seconds(&row, fault->start_ns, fault->end_ns);
            errors[bin] +=
                whole[bin] > 0 ? split->bin_joules[bin] * fmin(joules / whole[bin], 1) : 0;
        }
    }
    pw_split_add_bin_errors(split, errors);
}
