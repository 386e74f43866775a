#include "config.h"

#include "recorder/stacks/sample_events.h"

#include "recorder/stacks/perf_sample.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { STACK_BYTES = 32 << 10, LEAST_STACKS_IN_RING = 8 };
enum { USUAL_SAMPLES_PER_SECOND = 16000 }; /* on a node */

/* The recorder may be kept from its rings for this long before samples are lost. */
static const double RING_SECONDS = 0.16;

/* Of two clocks, the one with stacks has at most this share. It is irrational (the golden ratio's),
 * so that their ticks do not keep falling together. */
static const double MOST_STACK_SHARE = 0.381966;

struct perf_event_attr pw_sampling_attr(uint32_t type, uint64_t config, uint64_t period)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .sample_period = period,
        .sample_type = PW_SAMPLE_HEAD,
        .disabled = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int pw_open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader_fd)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

/* Time in the kernel is sampled too, where that is allowed. */
static struct perf_event_attr clock_attr(double hz)
{
    struct perf_event_attr attr =
        pw_sampling_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, (uint64_t)(1e9 / hz));
    attr.exclude_kernel = 0;
    int fd = pw_open_event(&attr, 0, -1, -1);
    attr.exclude_kernel = fd < 0 || close(fd) < 0;
    return attr;
}

/* The kernel's own walk along the frame pointers leads on where the copy ends. */
static struct perf_event_attr stack_attr(double hz, uint32_t stack_bytes)
{
    struct perf_event_attr attr = clock_attr(hz);
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr.exclude_callchain_kernel = 1;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    if (stack_bytes > 0) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = pw_register_mask(0);
        attr.sample_stack_user = stack_bytes;
    }
    return attr;
}

double pw_default_sample_hz(long running_ranks)
{
    static const int rates[] = {397, 199, 97, 61}; /* primes, which keep step with no timer */
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(rates) && running_ranks * rates[i] > USUAL_SAMPLES_PER_SECOND)
        i++;
    return rates[i];
}

void pw_add_clock_events(GArray *events, double hz, size_t ring_bytes)
{
    bool can_unwind = HAVE_LIBDW && pw_register_mask(0);
    uint32_t stack_bytes = can_unwind ? MIN(STACK_BYTES, ring_bytes / LEAST_STACKS_IN_RING) : 0;
    double room_hz = can_unwind ? (double)ring_bytes / stack_bytes / RING_SECONDS : hz;
    double stack_hz = hz <= room_hz ? hz : MIN(room_hz, MOST_STACK_SHARE * hz);
    PW_APPEND(events, struct pw_sample_event, PW_CLOCK_ROLE, stack_attr(stack_hz, stack_bytes));
    if (hz <= room_hz)
        return;
    struct perf_event_attr attr = clock_attr(hz - stack_hz);
    attr.sample_type |= PERF_SAMPLE_REGS_USER; /* to tell who has called the kernel */
    attr.sample_regs_user = pw_register_mask(PW_PROGRAM_COUNTER);
    PW_APPEND(events, struct pw_sample_event, PW_CLOCK_ROLE, attr);
}

void pw_add_counter_events(GArray *events, const struct pw_event_list *counters)
{
    for (size_t i = 0; i < counters->count; i++) {
        const struct perf_event_attr *own = &counters->events[i].attr;
        if (own->sample_period == 0 || *counters->events[i].reason)
            continue;
        struct perf_event_attr attr = pw_sampling_attr(own->type, own->config, own->sample_period);
        attr.config1 = own->config1;
        attr.freq = own->freq;
        PW_APPEND(events, struct pw_sample_event, PW_COUNTER_ROLE, attr, (int)i);
    }
}
