/* Filling, on records whose true power is known: 50 W, and 20 W more for each busy CPU. */
#include "analysis/fill/fill.h"
#include "analysis/model/domain_energy.h"
#include "analysis/model/estimate.h"
#include "common/clock.h"
#include "tests/support/unit.h"

#include <math.h>

#define BIN_NS (100 * PW_NS_PER_MS)
enum { BINS = 100, FIRST_BAD = 60, COLUMN = PW_SOCKET_EVENTS };

/* The load changes each second between 0 and 8 CPUs, and is 8 in the 4 s that are faulty. There,
 * the meter gives shown_joules in the last bin. The truth is 780 J before that, and 840 J in it. */
static struct pw_record *make_record(struct pw_meter_fault_row fault, double shown_joules)
{
    struct pw_record *record = pw_record_create();
    struct pw_node *node = &record->node;
    PW_APPEND(node->domains, struct pw_domain, "package-0", "package", "powercap", 0, COLUMN, true,
              .whole = "");
    node->socket_count = 1;
    node->duration_ns = BINS * BIN_NS;
    struct pw_socket *socket = pw_record_socket(record, 0);
    socket->cpu_count = 8;
    for (int bin = 0; bin < BINS; bin++) {
        double cpus = bin >= FIRST_BAD || bin / 10 % 2 ? 8 : 0;
        double joules = bin < FIRST_BAD ? 5 + 2 * cpus : bin == BINS - 1 ? shown_joules : 0;
        double values[] = {cpus / 10, cpus / 10, joules * 1e6};
        struct pw_row row = {bin * BIN_NS, (bin + 1) * BIN_NS, values};
        pw_timeline_add(&socket->timeline, &row, &pw_socket_timeline_limits);
        pw_series_append(&socket->intervals, &row);
    }
    fault.start_ns = FIRST_BAD * BIN_NS;
    fault.end_ns = BINS * BIN_NS;
    g_array_append_val(node->meter_faults, fault);
    return record;
}

/* Returns the domain's joules. Checks that they lie evenly over the faulty stretch, that the fit
 * is kept from that, and that the record itself is left as it was. */
static double fill(struct pw_meter_fault_row *fault, double shown_joules)
{
    g_autoptr(pw_record) record = make_record(*fault, shown_joules);
    struct pw_record *filled = pw_filled_record_create(record, NULL);
    const struct pw_domain *domain = PW_ROW(struct pw_domain, filled->node.domains, 0);
    const struct pw_socket *socket = filled->sockets->pdata[0];
    double joules = pw_domain_joules(filled, domain);
    for (size_t i = 0; i < BINS; i++)
        assert_int_equal(!!isnan(pw_series_row(&socket->intervals, i).values[COLUMN]),
                         i >= FIRST_BAD);
    struct pw_row last = pw_series_row(&socket->timeline, socket->timeline.spans->len - 1);
    assert_near(last.values[COLUMN] * 1e-6 / pw_row_seconds(&last), (joules - 780) / 4, 1e-3);
    assert_near(pw_domain_joules(record, domain), 780 + shown_joules, 1e-6);
    *fault = *PW_ROW(struct pw_meter_fault_row, filled->node.meter_faults, 0);
    pw_filled_record_destroy(filled);
    return joules;
}

TEST(a_frozen_stretch_gets_the_power_of_its_load_and_not_the_mean)
{
    struct pw_meter_fault_row fault = {0, "frozen", .lost_seconds = 4, .regular = true};
    assert_near(fill(&fault, 0), 780 + 840, 1);
    assert_near(fault.error_joules, (0.05 + 0.25 * 0.4) * 840, 1);
}

TEST(late_energy_is_only_moved)
{
    struct pw_meter_fault_row fault = {0, "late", .regular = true};
    assert_near(fill(&fault, 700), 780 + 700, 1e-6);
}

TEST(missed_wraps_are_added_whole)
{
    struct pw_meter_fault_row fault = {0,
                                       "unwatched",
                                       .lost_seconds = 4,
                                       .counted_joules = 100,
                                       .wrap_joules = 250,
                                       .regular = true};
    assert_near(fill(&fault, 100), 780 + 100 + 3 * 250, 1e-6);
}

TEST(what_a_stuck_meter_gave_is_replaced)
{
    struct pw_meter_fault_row fault = {0, "stuck", .lost_seconds = 4, .counted_joules = 2000,
                                       .regular = true};
    assert_near(fill(&fault, 2000), 780 + 840, 1);
}

TEST(with_nothing_to_learn_from_cpu_time_is_the_estimate)
{
    struct pw_meter_fault_row fault = {0, "unread", .lost_seconds = 4};
    assert_near(fill(&fault, 0), 780 + 5 * 8 * 4, 1e-6);
    assert_near(fault.error_joules, 160, 1e-6);
}

/* The table's power for all 8 cores at full load, in place of the 40 W of an older run. */
TEST(a_node_that_is_described_gets_the_estimate_for_its_processor)
{
    g_autoptr(pw_record) record =
        make_record((struct pw_meter_fault_row){0, "unread", .lost_seconds = 4}, 0);
    record->node.cpu_id = "GenuineIntel-6-85";
    record->node.cpu_model = "Intel(R) Xeon(R) Gold 6134 CPU @ 3.20GHz";
    struct pw_node_power power = pw_power_of_record(record);
    double watts = power.curves[PW_ESTIMATED_PACKAGE].watts[PW_CURVE_POINTS - 1];
    assert_true(watts > 60 && watts <= 130);
    struct pw_record *filled = pw_filled_record_create(record, NULL);
    assert_near(pw_domain_joules(filled, PW_ROW(struct pw_domain, filled->node.domains, 0)),
                780 + 4 * watts, 1e-6);
    pw_filled_record_destroy(filled);
}

MAIN(CASE(a_frozen_stretch_gets_the_power_of_its_load_and_not_the_mean),
     CASE(late_energy_is_only_moved), CASE(missed_wraps_are_added_whole),
     CASE(what_a_stuck_meter_gave_is_replaced),
     CASE(with_nothing_to_learn_from_cpu_time_is_the_estimate),
     CASE(a_node_that_is_described_gets_the_estimate_for_its_processor))
