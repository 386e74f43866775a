#include "sensors/topology/idle.h"

#include "common/file.h"
#include "common/gain.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMN_COUNT };
enum { BYTES_PER_LINE = 160 };

struct ticks {
    uint64_t idle, interrupted, working;
};

struct cpu {
    struct ticks totals, steps; /* the latter between the last two readings */
    bool moved;
};

struct pw_idle {
    int fd, cpu_limit;
    size_t text_size;
    char *text;
    struct cpu *cpus;
};

struct pw_idle *pw_idle_create(const char *path, int cpu_limit)
{
    struct pw_idle *idle = g_new0(struct pw_idle, 1);
    idle->fd = open(path, O_RDONLY | O_CLOEXEC);
    idle->cpu_limit = cpu_limit;
    idle->text_size = ((size_t)cpu_limit + 2) * BYTES_PER_LINE;
    idle->text = g_malloc(idle->text_size);
    idle->cpus = g_new0(struct cpu, (size_t)cpu_limit + 1);
    pw_idle_read(idle);
    return idle;
}

void pw_idle_destroy(struct pw_idle *idle)
{
    if (!idle)
        return;
    close(idle->fd);
    g_free(idle->text);
    g_free(idle->cpus);
    g_free(idle);
}

static bool has_any(struct ticks ticks)
{
    return ticks.idle || ticks.interrupted || ticks.working;
}

static void update(struct cpu *cpu, char *columns)
{
    uint64_t read[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++)
        read[column] = strtoull(columns, &columns, 10);
    struct ticks *totals = &cpu->totals;
    bool was_read = has_any(*totals);
    cpu->steps = (struct ticks){
        (uint64_t)pw_take_gain(&totals->idle, read[IDLE] + read[IOWAIT] + read[STEAL]),
        (uint64_t)pw_take_gain(&totals->interrupted, read[IRQ] + read[SOFTIRQ]),
        (uint64_t)pw_take_gain(&totals->working, read[USER] + read[NICE] + read[SYSTEM])};
    cpu->moved = was_read && has_any(cpu->steps);
}

void pw_idle_read(struct pw_idle *idle)
{
    for (int cpu = 0; cpu < idle->cpu_limit; cpu++)
        idle->cpus[cpu].moved = false;
    pw_pread_text(idle->fd, idle->text, idle->text_size);
    for (char *line = idle->text; (line = strstr(line, "\ncpu"));) {
        long cpu = strtol(line + strlen("\ncpu"), &line, 10);
        if (cpu >= 0 && cpu < idle->cpu_limit)
            update(&idle->cpus[cpu], line);
    }
}

/* Interrupts count as what they have interrupted. They are charged by the tick, which on a resting
 * CPU restarts with them: wake-ups of microseconds can show as a third of its time. Some kernels
 * take that from the idle time and others do not, so only what is missing is given back. */
bool pw_idle_seconds(const struct pw_idle *idle, int cpu, double elapsed_seconds, double *seconds)
{
    struct ticks steps = idle->cpus[cpu].steps;
    double hz = (double)sysconf(_SC_CLK_TCK), others = (double)(steps.idle + steps.working);
    double missing = CLAMP(elapsed_seconds * hz - others, 0, (double)steps.interrupted);
    *seconds = (double)steps.idle * (1 + missing / MAX(others, 1)) / hz;
    return idle->cpus[cpu].moved;
}
