#include "sensors/counters/roofline_events.h"

#include "common/roofline_names.h"
#include "sensors/counters/pfm.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>

enum {
    MOST_IN_SET = 5,
    LINE = 64,
    A64FX_LINE = 256,
    SVE_LENGTH = 0, /* in place of a weight: the length of SVE's vectors, in 128 bits */
    /* For samples of code: a busy core gives a few hundred a second. Primes keep no beat. */
    FLOPS_PERIOD = 10000019,
    AMD_FLOPS_PERIOD = 100000007,
    LINES_PERIOD = 500009,
};

struct event {
    const char *name, *spelling; /* ours, and libpfm4's */
    unsigned weight;             /* the flops or bytes that one count stands for */
};

/* Events that together count one quantity. The first set that libpfm4 can encode is taken. */
struct event_set {
    uint64_t period;
    struct event events[MOST_IN_SET];
};

/* Intel counts a fused multiply-add twice. Instructions with as many lanes share a counter. */
#define INTEL "FP_ARITH_INST_RETIRED:"
#define INTEL_UP_TO_4_LANES                                                   \
    {PW_FLOPS_EVENT "-1", INTEL "SCALAR_DOUBLE:SCALAR_SINGLE", 1},            \
        {PW_FLOPS_EVENT "-2", INTEL "128B_PACKED_DOUBLE", 2},                 \
    {                                                                         \
        PW_FLOPS_EVENT "-4", INTEL "128B_PACKED_SINGLE:256B_PACKED_DOUBLE", 4 \
    }

/* clang-format off */
static const struct event_set flops_sets[] = {
    /* From Ice Lake on, libpfm4 takes one mask at a time, and has names for these sums. */
    {FLOPS_PERIOD, {{PW_FLOPS_EVENT "-1", INTEL "SCALAR", 1},
                    {PW_FLOPS_EVENT "-2", INTEL "128B_PACKED_DOUBLE", 2},
                    {PW_FLOPS_EVENT "-4", INTEL "4_FLOPS", 4},
                    {PW_FLOPS_EVENT "-8", INTEL "8_FLOPS", 8},
                    {PW_FLOPS_EVENT "-16", INTEL "512B_PACKED_SINGLE", 16}}},
    {FLOPS_PERIOD, {INTEL_UP_TO_4_LANES,
                    {PW_FLOPS_EVENT "-8", INTEL "256B_PACKED_SINGLE:512B_PACKED_DOUBLE", 8},
                    {PW_FLOPS_EVENT "-16", INTEL "512B_PACKED_SINGLE", 16}}},
    {FLOPS_PERIOD, {INTEL_UP_TO_4_LANES, {PW_FLOPS_EVENT "-8", INTEL "256B_PACKED_SINGLE", 8}}},
    {AMD_FLOPS_PERIOD, {{PW_FLOPS_EVENT, "RETIRED_SSE_AVX_FLOPS:ANY", 1}}},
    {AMD_FLOPS_PERIOD, {{PW_FLOPS_EVENT, "RETIRED_SSE_AVX_OPERATIONS:DP_MULT_ADD_FLOPS:DP_DIV_FLOPS:"
                         "DP_MULT_FLOPS:DP_ADD_SUB_FLOPS:SP_MULT_ADD_FLOPS:SP_DIV_FLOPS:"
                         "SP_MULT_FLOPS:SP_ADD_SUB_FLOPS", 1}}},
    {FLOPS_PERIOD, {{PW_FLOPS_EVENT "-fixed", "FP_FIXED_OPS_SPEC", 1},
                    {PW_FLOPS_EVENT "-scalable", "FP_SCALE_OPS_SPEC", SVE_LENGTH}}},
    {0},
};

/* Lines that the core's loads, stores and prefetchers have fetched from beyond the last cache. */
#define READ PW_BYTES_EVENT "-read"
#define PREFETCHED PW_BYTES_EVENT "-prefetched"
/* There libpfm4's plain L3_MISS leaves out the other socket's memory. */
#define SKYLAKE_MISSES "::OFFCORE_RESPONSE_0:ANY_REQUEST:L3_MISS_LOCAL:L3_MISS_REMOTE_HOP1_DRAM:SNP_ANY"
static const struct event_set bytes_sets[] = {
    {LINES_PERIOD, {{READ, "OCR:READS_TO_CORE_DRAM", LINE},
                    {PREFETCHED, "OCR:HWPF_L3_L3_MISS", LINE}}},
    {LINES_PERIOD, {{READ, "skx" SKYLAKE_MISSES, LINE}}},
    {LINES_PERIOD, {{READ, "clx" SKYLAKE_MISSES, LINE}}},
    {LINES_PERIOD, {{READ, "OFFCORE_RESPONSE_0:ANY_REQUEST:L3_MISS:SNP_ANY", LINE}}},
    {LINES_PERIOD, {{READ, "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR", LINE},
                    {PREFETCHED, "L2_PREFETCH_MISS_L3:L2_STREAM:L2_NEXT_LINE:L2_UP_DOWN:L2_BURST:"
                                 "L2_STRIDE", LINE}}},
    {LINES_PERIOD, {{READ, "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", LINE},
                    {PREFETCHED, "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER", LINE}}},
    {LINES_PERIOD, {{READ, "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM",
                     LINE},
                    {PREFETCHED "-l1", "HARDWARE_PREFETCH_DATA_CACHE_FILLS:LS_MABRESP_LCL_DRAM:"
                                       "LS_MABRESP_RMT_DRAM", LINE},
                    {PREFETCHED, "L2_PREFETCH_MISS_L3:ANY", LINE}}},
    {LINES_PERIOD, {{READ, "arm_a64fx::L2D_CACHE_REFILL", A64FX_LINE}}},
    {LINES_PERIOD, {{READ, "LL_CACHE_MISS_RD", LINE}}},
    {LINES_PERIOD, {{READ, "LONGEST_LAT_CACHE:MISS", LINE}}},
    {0},
};

/* AMD has no event that tells a stall for memory from one for a cache. */
static const struct event_set stall_sets[] = {
    {0, {{PW_STALLS_EVENT, "MEMORY_ACTIVITY:STALLS_L3_MISS", 1}}},
    {0, {{PW_STALLS_EVENT, "CYCLE_ACTIVITY:STALLS_L3_MISS", 1}}},
    {0, {{PW_STALLS_EVENT, "LD_COMP_WAIT_L2_MISS", 1}}},
    {0, {{PW_STALLS_EVENT, "STALL_BACKEND_MEM", 1}}},
    {0},
};
/* clang-format on */

static unsigned sve_length(void)
{
    enum { GET_LENGTH = 51, LENGTH_MASK = 0xffff }; /* of prctl; older headers lack the names */
    int answer = prctl(GET_LENGTH, 0, 0, 0, 0);
    return answer > 0 ? (unsigned)(answer & LENGTH_MASK) / 16 : 1;
}

/* Returns how many events the set has, or 0 if one is not of this processor. */
static size_t encode(const struct event_set *set, struct pw_event_choice *choices)
{
    size_t count = 0;
    for (; count < MOST_IN_SET && set->events[count].name; count++) {
        const struct event *event = &set->events[count];
        struct pw_event_choice *choice = &choices[count];
        *choice = (struct pw_event_choice){.weight = event->weight == SVE_LENGTH ? sve_length()
                                                                                 : event->weight};
        if (pw_pfm_encode(event->spelling, &choice->attr))
            return 0;
        snprintf(choice->name, sizeof choice->name, "%s", event->name);
        choice->attr.sample_period = set->period;
    }
    return count;
}

/* With a NULL name, nothing stands for a quantity that cannot be counted. */
static size_t choose(const struct event_set *sets, const char *name,
                     struct pw_event_choice *choices)
{
    size_t count = 0;
    for (; count == 0 && sets->events[0].name; sets++)
        count = encode(sets, choices);
    if (count > 0 || !name)
        return count;
    *choices = (struct pw_event_choice){0};
    snprintf(choices->name, sizeof choices->name, "%s", name);
    snprintf(choices->reason, sizeof choices->reason, "%s", pw_pfm_why_none());
    return 1;
}

size_t pw_roofline_events(struct pw_event_choice events[PW_MOST_ROOFLINE_EVENTS], int first_group)
{
    size_t count = choose(flops_sets, PW_FLOPS_EVENT, events);
    count += choose(bytes_sets, PW_BYTES_EVENT, events + count);
    count += choose(stall_sets, NULL, events + count);
    for (size_t i = 0; i < count; i++) {
        events[i].group = first_group + (int)i;
        events[i].asked_for = true;
    }
    return count;
}
