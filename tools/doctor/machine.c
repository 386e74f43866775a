/* The clock, and what lies between us and the hardware. */
#include "common/clock.h"
#include "common/file.h"
#include "tools/doctor/diagnosis.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#define CLOCK_FOLDER "sys/devices/system/clocksource/clocksource0"

enum { CLOCK_READS = 200, CLOCK_ROUNDS = 20, SLOW_CLOCK_NS = 300, SPREAD_ROUNDS = 20 };

/* The cycle counters of two CPUs may be this far apart before short MPI calls are mistimed. */
static const double MOST_SKEW_NS = 5000;

static const char *text_of(const struct pw_diagnosis *diagnosis, const char *path)
{
    char text[256];
    pw_read_text(diagnosis->root_fd, path, text, sizeof text);
    return g_intern_string(text);
}

static bool has_word(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    return g_strv_contains((const char *const *)words, word);
}

static double clock_cost_ns(void)
{
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < CLOCK_ROUNDS; round++) {
        int64_t start_ns = pw_now_ns(), end_ns = start_ns;
        for (int read = 0; read < CLOCK_READS; read++)
            end_ns = pw_now_ns();
        least_ns = MIN(least_ns, end_ns - start_ns);
    }
    return (double)least_ns / CLOCK_READS;
}

struct moment {
    int64_t ns;
    uint64_t ticks;
};

/* The best of several, since a preemption between the two clocks would pass for a skew. */
static struct moment read_both_clocks(void)
{
    struct moment best = {0};
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < SPREAD_ROUNDS; round++) {
        struct moment now = {.ns = pw_now_ns()};
        now.ticks = pw_ticks();
        int64_t spent_ns = pw_now_ns() - now.ns;
        best = spent_ns < least_ns ? now : best;
        least_ns = MIN(least_ns, spent_ns);
    }
    return best;
}

static struct moment moment_on(int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    return read_both_clocks();
}

/* How far the cycle counter of any CPU that we may use is from the line of the first. */
static double skew_ns(double *gigahertz)
{
    cpu_set_t allowed;
    int home = sched_getcpu();
    bool may_move = home >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    g_autoptr(GArray) moments = PW_ARRAY_OF(struct moment);
    struct moment first = may_move ? moment_on(home) : read_both_clocks();
    for (int cpu = 0; may_move && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            g_array_append_vals(moments, (struct moment[]){moment_on(cpu)}, 1);
    pw_sleep_ms(10);
    struct moment last = may_move ? moment_on(home) : read_both_clocks();
    if (may_move)
        sched_setaffinity(0, sizeof allowed, &allowed);
    *gigahertz = (double)(last.ticks - first.ticks) / (double)(last.ns - first.ns);
    double most_ns = 0;
    PW_EACH (const struct moment, moment, moments) {
        double off_ns = (double)(int64_t)(moment->ticks - first.ticks) / *gigahertz -
                        (double)(moment->ns - first.ns);
        most_ns = MAX(most_ns, ABS(off_ns));
    }
    return most_ns;
}

static void check_clock(struct pw_diagnosis *diagnosis, const char *cpu_flags)
{
    const char *source = text_of(diagnosis, CLOCK_FOLDER "/current_clocksource");
    double gigahertz, cost_ns = clock_cost_ns(), apart_ns = skew_ns(&gigahertz);
    struct pw_check check = {"clock", "warning"};
    if (has_word(cpu_flags, "tsc") &&
        !(has_word(cpu_flags, "constant_tsc") && has_word(cpu_flags, "nonstop_tsc"))) {
        check.remedy = "the cycle counter is not declared invariant, so phases may be mistimed; "
                       "in a virtual machine, the host can pass the flag invtsc";
    } else if (apart_ns > MOST_SKEW_NS) {
        check.remedy = "the CPUs' cycle counters are out of step, so bind each rank to a core";
    } else if (cost_ns > SLOW_CLOCK_NS || has_word("hpet acpi_pm jiffies", source)) {
        check.remedy = "this clock is slow to read, which makes sampling dearer";
        if (strcmp(source, "tsc") != 0 &&
            has_word(text_of(diagnosis, CLOCK_FOLDER "/available_clocksource"), "tsc"))
            check.command = "echo tsc > /" CLOCK_FOLDER "/current_clocksource";
    } else {
        check.status = "ok";
    }
    check.detail =
        pw_intern_printf("%s%s%.0f ns a reading; cycle counter at %.3g GHz, CPUs within %.1f us",
                         source, *source ? ", " : "", cost_ns, gigahertz, apart_ns / 1000);
    g_array_append_val(diagnosis->checks, check);
}

static void check_virtualisation(struct pw_diagnosis *diagnosis)
{
    const char *hypervisor = diagnosis->platform.hypervisor,
               *container = diagnosis->platform.container;
    if (*hypervisor)
        PW_ADD_CHECK(diagnosis, "virtualisation", "warning",
                     pw_intern_printf("a virtual machine (%s)", hypervisor),
                     "guests rarely get sensors or counters, and a meter that they do get may "
                     "include other guests; measure on bare metal");
    else
        PW_ADD_CHECK(diagnosis, "virtualisation", "ok", "no hypervisor is seen");
    if (container)
        PW_ADD_CHECK(diagnosis, "container", diagnosis->trustworthy ? "ok" : "warning", container,
                     diagnosis->trustworthy || *hypervisor
                         ? NULL
                         : "a container may hide the sensors: mount "
                           "/sys/devices/virtual/powercap, and allow perf_event_open");
}

void pw_examine_machine(struct pw_diagnosis *diagnosis)
{
    char cpu_flags[4096];
    pw_cpuinfo(diagnosis->root_fd, "flags", cpu_flags, sizeof cpu_flags);
    check_clock(diagnosis, cpu_flags);
    check_virtualisation(diagnosis);
}
