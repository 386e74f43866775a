/* How meters of a whole node, of all its packages and of GPUs are split. */
#include "analysis/aggregate/aggregate.h"
#include "analysis/model/model.h"
#include "common/clock.h"
#include "tests/support/unit.h"

/* A node runs for two halves of 5 s. Each rank has a phase for each half. */
enum { HALVES = 2, ROWS_PER_HALF = 40, CPUS = 4, MOST_SOCKETS = 4, MOST_RANKS = 8 };
static const double HALF_SECONDS = 5;

struct plan {
    int sockets, ranks; /* which are dealt out to the sockets in turn */
    double busy[MOST_RANKS][HALVES];
    bool bound;
    double package_watts[MOST_SOCKETS]; /* 0 for no meter */
    bool first_is_silent;               /* the first socket has no timeline */
};

static struct pw_row row_at(int index, const double *values)
{
    int64_t row_ns = llround(HALF_SECONDS * 1e9) / ROWS_PER_HALF;
    return (struct pw_row){index * row_ns, (index + 1) * row_ns, values};
}

static int socket_of(const struct plan *plan, int rank_index)
{
    return plan->first_is_silent + rank_index % (plan->sockets - plan->first_is_silent);
}

static void add_rank(struct pw_record *record, const struct plan *plan, int rank_index)
{
    struct pw_rank *rank = pw_record_rank(record, rank_index);
    double seconds = HALF_SECONDS / ROWS_PER_HALF;
    rank->rank = rank_index;
    rank->complete = true;
    rank->end_ns = record->node.duration_ns;
    for (int half = 0; half < HALVES; half++) {
        PW_APPEND(rank->regions, struct pw_region, half ? "late" : "early", -1);
        PW_APPEND(rank->phases, struct pw_phase, half, half, "", "", 1, HALF_SECONDS);
    }
    for (int i = 0; i < HALVES * ROWS_PER_HALF; i++) {
        double busy = plan->busy[rank_index][i / ROWS_PER_HALF];
        double values[] = {busy * seconds, plan->bound ? (1 - busy) * seconds : 0};
        struct pw_row row = row_at(i, values);
        row.times = &(struct pw_time){rank_index, i / ROWS_PER_HALF, (float)seconds};
        row.time_count = 1;
        pw_timeline_add(pw_rank_timeline(rank, socket_of(plan, rank_index)), &row,
                        &pw_rank_timeline_limits);
    }
}

static void add_socket(struct pw_record *record, const struct plan *plan, int index)
{
    struct pw_socket *socket = pw_record_socket(record, index);
    double seconds = HALF_SECONDS / ROWS_PER_HALF;
    socket->package = index;
    if (index == 0 && plan->first_is_silent)
        return;
    socket->cpu_count = CPUS;
    for (int i = 0; i < HALVES * ROWS_PER_HALF; i++) {
        double values[] = {0, 0, plan->package_watts[index] * seconds * 1e6};
        for (int rank_index = 0; rank_index < plan->ranks; rank_index++)
            if (socket_of(plan, rank_index) == index)
                values[PW_SOCKET_BUSY_S] += plan->busy[rank_index][i / ROWS_PER_HALF] * seconds;
        struct pw_row row = row_at(i, values);
        pw_timeline_add(&socket->timeline, &row, &pw_socket_timeline_limits);
    }
}

static struct pw_record *record_of(const struct plan *plan)
{
    struct pw_record *record = pw_record_create();
    record->run.ranks = record->node.local_rank_count = plan->ranks;
    record->node.socket_count = plan->sockets;
    record->node.duration_ns = llround(HALVES * HALF_SECONDS * 1e9);
    for (int i = 0; i < plan->sockets; i++)
        if (plan->package_watts[i] > 0)
            PW_APPEND(record->node.domains, struct pw_domain, pw_intern_printf("package-%d", i),
                      "package", "made up", i, PW_SOCKET_EVENTS, true, .whole = "node");
    for (int i = 0; i < plan->sockets; i++)
        add_socket(record, plan, i);
    for (int rank_index = 0; rank_index < plan->ranks; rank_index++)
        add_rank(record, plan, rank_index);
    return record;
}

static struct pw_domain *add_domain(struct pw_record *record, const char *name, const char *kind)
{
    bool is_node = strcmp(kind, "node") == 0;
    PW_APPEND(record->node.domains, struct pw_domain, name, kind, "made up", PW_WHOLE_NODE, -1,
              !is_node, .whole = is_node ? "" : "node", .package = -1);
    return PW_ROW(struct pw_domain, record->node.domains, record->node.domains->len - 1);
}

static struct pw_domain *add_meter(struct pw_record *record, const char *name, const char *kind,
                                   double early_watts, double late_watts)
{
    struct pw_domain *domain = add_domain(record, name, kind);
    domain->column = pw_record_add_column(record);
    domain->joules = (early_watts + late_watts) * HALF_SECONDS;
    for (int i = 0; i < HALVES * ROWS_PER_HALF; i++) {
        struct pw_row row = row_at(i, NULL);
        double watts = i < ROWS_PER_HALF ? early_watts : late_watts;
        pw_timeline_spread(&record->timeline, domain->column, row.start_ns, row.end_ns,
                           watts * pw_row_seconds(&row) * 1e6, &pw_node_timeline_limits);
    }
    return domain;
}

/* Returns its rest. */
static struct pw_domain *add_node_meter(struct pw_record *record, double early_watts,
                                        double late_watts)
{
    add_meter(record, "node", "node", early_watts, late_watts);
    return add_domain(record, "rest", "rest");
}

/* To the domain that was added last. */
static void add_gpu_energy(struct pw_record *record, int rank_index, int half, double joules,
                           bool seen)
{
    PW_APPEND(pw_record_rank(record, rank_index)->gpu_energy, struct pw_gpu_energy,
              (int)record->node.domains->len - 1, half, seen, joules);
}

static void assert_balanced(const struct pw_job *job)
{
    double domains = 0, power = 0, ranks = 0, phases = 0, kinds = 0, tolerance = 1e-9 * job->joules;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        domains += domain->in_total ? domain->joules : 0;
    PW_EACH (const struct pw_job_power, row, job->power)
        power += row->joules;
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        ranks += rank->joules;
    PW_EACH (const struct pw_job_phase, phase, job->rank_phases) {
        assert_true(phase->joules >= 0 && phase->joules_error >= 0);
        phases += phase->joules;
        kinds += phase->package_joules + phase->gpu_joules + phase->rest_joules;
    }
    assert_true(job->idle_joules >= 0 && job->other_joules >= 0);
    assert_near(domains, job->joules, tolerance);
    assert_near(power, job->joules, tolerance);
    assert_near(ranks + job->idle_joules + job->other_joules, job->joules, tolerance);
    assert_near(job->rank_joules, ranks, tolerance);
    assert_near(phases, ranks, tolerance);
    assert_near(kinds, ranks, tolerance);
}

static struct pw_job *job_of(const struct pw_record *record)
{
    assert_true(pw_node_is_valid(record));
    struct pw_aggregate *aggregate = pw_aggregate_create(PW_CPU_TIME_MODEL);
    pw_aggregate_add_node(aggregate, record);
    struct pw_job *job = pw_aggregate_finish(aggregate);
    assert_balanced(job);
    return job;
}

static const struct pw_job_phase *phase_of(const struct pw_job *job, int rank, int half)
{
    return PW_ROW(struct pw_job_phase, job->rank_phases, rank * HALVES + half);
}

static double watts_at(const struct pw_job *job, const char *kind, double seconds)
{
    PW_EACH (const struct pw_job_power, row, job->power)
        if (strcmp(row->kind, kind) == 0 && seconds < row->start_seconds + row->seconds)
            return row->joules / row->seconds;
    return NAN;
}

static const struct plan TWO_BUSY_RANKS = {1, 2, {{1, 1}, {1, 1}}, true, {40}};

TEST(the_rest_of_a_node_goes_by_the_cpus_that_each_has_at_work_or_not)
{
    g_autoptr(pw_record) record = record_of(&(struct plan){1, 2, {{1, 1}, {0, 0}}, true, {40}});
    add_node_meter(record, 100, 140);
    g_autoptr(pw_job) job = job_of(record);
    assert_near(job->joules, 1200, 1e-6);
    for (int rank = 0; rank < 2; rank++) {
        assert_near(phase_of(job, rank, 0)->rest_joules, 60 * 5 / 4.0, 1e-3);
        assert_near(phase_of(job, rank, 1)->rest_joules, 100 * 5 / 4.0, 1e-3);
    }
    assert_near(watts_at(job, "rest", 1), 60, 1e-6);
    assert_near(watts_at(job, "rest", 9), 100, 1e-6);
}

TEST(a_node_meter_alone_is_split_by_a_line_through_load_and_power)
{
    /* 100 W at rest, and 50 W more for each CPU at work. */
    g_autoptr(pw_record) record = record_of(&(struct plan){2, 3, {{1, 1}, {1, 0}, {1, 0}}});
    add_node_meter(record, 250, 150);
    g_autoptr(pw_job) job = job_of(record);
    assert_string_equal(job->energy_kind, "measured");
    for (int rank = 0; rank < 3; rank++)
        assert_near(phase_of(job, rank, 0)->joules, (50 + 100 / 8.0) * 5, 1e-3);
    assert_near(phase_of(job, 0, 1)->joules, (50 + 100 / 8.0) * 5, 1e-3);
    assert_near(phase_of(job, 1, 1)->joules, 0, 1e-3);
    assert_near(job->idle_joules, (5 + 7) * 100 / 8.0 * 5, 1e-3);
}

TEST(under_a_steady_load_an_idle_cpu_costs_the_prior_share_of_a_busy_one)
{
    g_autoptr(pw_record) record = record_of(&(struct plan){1, 1, {{1, 1}}});
    add_meter(record, "packages", "package", 205, 205);
    g_autoptr(pw_job) job = job_of(record);
    assert_near(job->rank_joules, 1000, 1e-3);
    assert_near(job->idle_joules, 3 * 350, 1e-3);
}

/* Each rank holds one of the 4 CPUs, so each half of it gets a quarter of 20 W x 5 s, even asleep.
 */
TEST(a_domain_of_unknown_kind_counts_as_the_rest_and_is_pointed_out)
{
    g_autoptr(pw_record) record = record_of(&(struct plan){1, 2, {{1, 1}, {0, 0}}, true, {40}});
    add_meter(record, "nic-0", "network", 20, 20);
    g_autoptr(pw_job) job = job_of(record);
    double package_joules = PW_ROW(struct pw_job_domain, job->domains, 0)->idle_joules;
    PW_EACH (const struct pw_job_phase, phase, job->rank_phases) {
        assert_near(phase->rest_joules, 25, 1e-6);
        package_joules += phase->package_joules;
    }
    assert_near(package_joules, 400, 1e-6);
    assert_near(job->joules, 600, 1e-6);
    assert_near(watts_at(job, "rest", 1), 20, 1e-3);
    assert_string_equal(job->model, PW_CPU_TIME_MODEL);
    assert_contains(PW_ROW(struct pw_warning, job->warnings, 0)->text, "unknown kind \"network\"");
}

TEST(a_percent_sign_in_a_name_stays_text_in_a_warning)
{
    g_autoptr(pw_record) record = record_of(&TWO_BUSY_RANKS);
    record->node.name = "n%s%d";
    add_node_meter(record, 30, 30);
    PW_APPEND(record->node.sources, struct pw_source, .name = "made up", .used = true,
              .reason = "it is", .remedy = "none");
    g_autoptr(pw_job) job = job_of(record);
    assert_int_equal(job->warnings->len, 3); /* the last says that no MPI was seen */
    for (guint i = 0; i < 2; i++)
        assert_contains(PW_ROW(struct pw_warning, job->warnings, i)->text, " on n%s%d");
}

TEST(the_rest_of_one_module_stays_on_its_socket)
{
    g_autoptr(pw_record) record = record_of(&(struct plan){2, 2, {{1, 1}, {1, 1}}, true, {30, 30}});
    PW_ROW(struct pw_domain, record->node.domains, 0)->whole = "";
    add_node_meter(record, 70, 70)->package = 1;
    g_autoptr(pw_job) job = job_of(record);
    assert_near(job->joules, 300 + 700, 1e-6);
    assert_near(phase_of(job, 0, 0)->rest_joules, 0, 0);
    assert_near(phase_of(job, 1, 0)->rest_joules, 40 * 5 / 4.0, 1e-3);
}

TEST(a_node_meter_that_shows_less_than_its_parts_adds_nothing_and_is_pointed_out)
{
    g_autoptr(pw_record) record = record_of(&TWO_BUSY_RANKS);
    add_node_meter(record, 30, 30);
    g_autoptr(pw_job) job = job_of(record);
    assert_near(job->joules, 400, 1e-6);
    assert_contains(PW_ROW(struct pw_warning, job->warnings, 0)->text, "100 J less than its parts");
}

TEST(a_gpu_goes_to_the_phases_that_used_it_and_what_is_left_to_others)
{
    g_autoptr(pw_record) record = record_of(&TWO_BUSY_RANKS);
    add_node_meter(record, 400, 400);
    add_meter(record, "gpu-0", "gpu", 150, 50)->idle_joules = 100;
    add_gpu_energy(record, 0, 0, 500, true);
    add_gpu_energy(record, 1, 1, 150, true);
    g_autoptr(pw_job) job = job_of(record);
    assert_near(job->joules, 4000, 1e-6);
    assert_near(phase_of(job, 0, 0)->gpu_joules, 500, 1e-9);
    assert_near(phase_of(job, 0, 1)->gpu_joules, 0, 0);
    assert_near(phase_of(job, 1, 1)->gpu_joules, 150, 1e-9);
    assert_near(job->other_joules, 250, 1e-3);
    assert_near(watts_at(job, "gpu", 1), 150, 1e-6);
    assert_near(watts_at(job, "rest", 1), 400 - 150 - 40, 1e-6);
}

TEST(a_rank_that_the_driver_saw_elsewhere_gets_nothing_of_the_gpu_in_its_environment)
{
    g_autoptr(pw_record) record = record_of(&TWO_BUSY_RANKS);
    add_meter(record, "gpu-0", "gpu", 20, 20);
    add_gpu_energy(record, 0, 0, 100, false);
    add_gpu_energy(record, 1, 0, 100, false);
    add_meter(record, "gpu-1", "gpu", 30, 30);
    add_gpu_energy(record, 0, 0, 300, true);
    g_autoptr(pw_job) job = job_of(record);
    assert_near(phase_of(job, 0, 0)->gpu_joules, 300, 1e-9);
    assert_near(phase_of(job, 1, 0)->gpu_joules, 100, 1e-9);
    assert_near(PW_ROW(struct pw_job_domain, job->domains, 1)->idle_joules, 100, 1e-9);
}

TEST(gpu_energy_that_is_ahead_of_its_meter_shrinks_to_it)
{
    g_autoptr(pw_record) record = record_of(&TWO_BUSY_RANKS);
    add_meter(record, "gpu-0", "gpu", 50, 50)->idle_joules = 100;
    add_gpu_energy(record, 0, 0, 600, true);
    add_gpu_energy(record, 1, 0, 200, true);
    g_autoptr(pw_job) job = job_of(record);
    assert_near(phase_of(job, 0, 0)->gpu_joules, 300, 1e-9);
    assert_near(phase_of(job, 1, 0)->gpu_joules, 100, 1e-9);
}

/* Nothing, as often as not. */
static double up_to(GRand *random, double most)
{
    return g_rand_boolean(random) ? g_rand_double_range(random, 0, most) : 0;
}

static struct plan any_plan(GRand *random)
{
    struct plan plan = {g_rand_int_range(random, 1, MOST_SOCKETS + 1),
                        .bound = g_rand_boolean(random)};
    plan.first_is_silent = plan.sockets > 1 && g_rand_int_range(random, 0, 8) == 0;
    plan.ranks = g_rand_int_range(random, 1, (plan.sockets > 2 ? MOST_RANKS : CPUS) + 1);
    for (int rank_index = 0; rank_index < plan.ranks; rank_index++)
        for (int half = 0; half < HALVES; half++)
            plan.busy[rank_index][half] = MIN(up_to(random, 2), 1);
    for (int socket = plan.first_is_silent; socket < plan.sockets; socket++)
        plan.package_watts[socket] = up_to(random, 200);
    return plan;
}

static double add_any_gpus(struct pw_record *record, GRand *random)
{
    double joules = 0;
    for (int gpu = g_rand_int_range(random, 0, 4); gpu-- > 0;) {
        struct pw_domain *domain = add_meter(record, pw_intern_printf("gpu-%d", gpu), "gpu",
                                             up_to(random, 300), up_to(random, 300));
        domain->idle_joules = up_to(random, 1.1 * domain->joules);
        joules += domain->joules;
        for (int i = g_rand_int_range(random, 0, 6); i-- > 0;)
            add_gpu_energy(record, g_rand_int_range(random, 0, record->node.local_rank_count),
                           i % HALVES, up_to(random, 1000), g_rand_boolean(random));
    }
    return joules;
}

static double measured_joules(const struct pw_job *job)
{
    double joules = 0;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        if (domain->in_total && strcmp(domain->source, PW_ESTIMATE_MODEL) != 0)
            joules += domain->joules;
    return joules;
}

TEST(any_meters_of_any_node_count_once)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 500; round++) {
        struct plan plan = any_plan(random);
        g_autoptr(pw_record) record = record_of(&plan);
        double parts = add_any_gpus(record, random);
        for (int socket = 0; socket < plan.sockets; socket++)
            parts += plan.package_watts[socket] * HALVES * HALF_SECONDS;
        double early_watts = up_to(random, 1500), late_watts = up_to(random, 1500);
        add_node_meter(record, early_watts, late_watts);
        if (g_rand_int_range(random, 0, 4) == 0) /* as without the lowest rank's file */
            pw_series_truncate(&record->timeline, 0);
        g_autoptr(pw_job) job = job_of(record);
        assert_near(measured_joules(job), MAX((early_watts + late_watts) * HALF_SECONDS, parts),
                    1e-6);
    }
}

MAIN(CASE(the_rest_of_a_node_goes_by_the_cpus_that_each_has_at_work_or_not),
     CASE(a_node_meter_alone_is_split_by_a_line_through_load_and_power),
     CASE(under_a_steady_load_an_idle_cpu_costs_the_prior_share_of_a_busy_one),
     CASE(a_domain_of_unknown_kind_counts_as_the_rest_and_is_pointed_out),
     CASE(a_percent_sign_in_a_name_stays_text_in_a_warning),
     CASE(the_rest_of_one_module_stays_on_its_socket),
     CASE(a_node_meter_that_shows_less_than_its_parts_adds_nothing_and_is_pointed_out),
     CASE(a_gpu_goes_to_the_phases_that_used_it_and_what_is_left_to_others),
     CASE(a_rank_that_the_driver_saw_elsewhere_gets_nothing_of_the_gpu_in_its_environment),
     CASE(gpu_energy_that_is_ahead_of_its_meter_shrinks_to_it),
     CASE(any_meters_of_any_node_count_once))
