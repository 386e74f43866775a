/* Reading perf's samples, and unwinding this very process. */
#include "config.h"

#include "tests/support/unit.h"

#include "recorder/stacks/sample_events.h"
#include "recorder/stacks/unwinder.h"

#include <execinfo.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

static const struct perf_event_attr everything = {
    .sample_type = PW_SAMPLE_HEAD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                   PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC,
    .sample_regs_user = 3};

TEST(a_sample_is_read_only_if_it_is_whole)
{
    /* The header and head; a chain; the ABI and registers; 16 bytes of stack, half filled; a
     * source. */
    uint64_t words[] = {0, 1, 2, 3, 4, 3, PERF_CONTEXT_USER, 50, 51, 2, 60, 61, 16, 70, 71, 8, 80};
    struct pw_perf_sample sample;
    for (size_t size = sizeof *words; size <= sizeof words; size += sizeof *words) {
        g_autofree struct perf_event_header *header = memcpy(g_malloc(size), words, size);
        header->size = (uint16_t)size;
        assert_int_equal(pw_read_perf_sample(&everything, header, &sample), size == sizeof words);
        if (size < sizeof words)
            continue;
        assert_true(sample.chain_length == 2 && sample.chain[1] == 51);
        assert_true(sample.stack_bytes == 8 && *(const uint64_t *)sample.stack == 70);
        assert_int_equal(sample.data_source, 80);
    }
}

TEST(the_clocks_add_up_to_the_rate_and_their_stacks_fit_the_ring)
{
    for (size_t ring_bytes = 4 << 10; ring_bytes <= 2 << 20; ring_bytes *= 2) {
        for (int hz = 10; hz <= 10000; hz = hz * 3 / 2) {
            g_autoptr(GArray) events = PW_ARRAY_OF(struct pw_sample_event);
            pw_add_clock_events(events, hz, ring_bytes);
            double ticks = 0, bytes = 0;
            PW_EACH (const struct pw_sample_event, event, events) {
                ticks += 1e9 / (double)event->attr.sample_period;
                bytes += 1e9 / (double)event->attr.sample_period * event->attr.sample_stack_user;
            }
            assert_near(ticks, hz, hz * 1e-4);
            assert_true(0.15 * bytes < (double)ring_bytes);
        }
    }
}

TEST(a_full_node_is_sampled_less_often)
{
    assert_near(pw_default_sample_hz(0), 397, 0);
    assert_near(pw_default_sample_hz(40), 397, 0);
    assert_near(pw_default_sample_hz(128), 97, 0);
    assert_near(pw_default_sample_hz(256), 61, 0);
}

#if HAVE_LIBDW && (defined(__x86_64__) || defined(__aarch64__))
static struct {
    struct pw_sample_head head;
    struct pw_perf_sample sample;
    unsigned char stack[1 << 15];
    void *callers[PW_MOST_FRAMES]; /* as libgcc finds them; the first is in take_sample */
    int depth;
} taken;

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier) */

__attribute__((noinline, no_sanitize_address)) static void take_sample(void)
{
    static ucontext_t context;
    uint64_t *registers = taken.sample.registers;
    getcontext(&context);
#ifdef __x86_64__
    const greg_t *own = context.uc_mcontext.gregs;
    memcpy(registers, (greg_t[]){own[REG_RBX], own[REG_RBP], own[REG_RSP], 0, own[REG_RIP]},
           sizeof taken.sample.registers);
#else
    const mcontext_t *own = &context.uc_mcontext;
    memcpy(registers,
           (uint64_t[]){own->regs[19], own->regs[29], own->sp, own->regs[30], own->regs[30]},
           sizeof taken.sample.registers);
#endif
    taken.sample.stack_bytes =
        MIN((uintptr_t)__libc_stack_end - registers[PW_STACK_POINTER], sizeof taken.stack);
    for (size_t i = 0; i < taken.sample.stack_bytes;
         i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        taken.stack[i] = ((const volatile unsigned char *)registers[PW_STACK_POINTER])[i];
    taken.head.pid = (uint32_t)getpid();
    taken.sample.head = &taken.head;
    taken.sample.stack = taken.stack;
    taken.depth = backtrace(taken.callers, PW_MOST_FRAMES);
}

static int compare_and_sample(const void *left, const void *right)
{
    take_sample();
    return *(const int *)left - *(const int *)right;
}

static struct pw_mappings *mappings;

static int set_up_sample(void)
{
    mappings = mappings ? mappings : pw_mappings_create();
    qsort((int[]){2, 1}, 2, sizeof(int), compare_and_sample);
    return taken.depth;
}

TEST(it_finds_the_same_callers_as_libgcc)
{
    int depth = set_up_sample();
    struct pw_stack stack;
    pw_unwind(mappings, &taken.sample, &stack);
    assert_true(stack.is_whole && stack.depth > 4 && (int)stack.depth <= depth);
    for (size_t i = 1; i < stack.depth;
         i++) { /* from the end: a sanitiser adds a frame to backtrace */
        struct pw_code_place expected =
            pw_mappings_find(mappings, getpid(), (uintptr_t)taken.callers[depth - (int)i] - 1);
        assert_ptr_equal(stack.frames[stack.depth - i].segment, expected.segment);
        assert_int_equal(stack.frames[stack.depth - i].distance, expected.distance);
    }
}

TEST(a_short_copy_gives_the_start_of_the_stack_and_garbage_does_no_harm)
{
    set_up_sample();
    struct pw_stack whole, part;
    pw_unwind(mappings, &taken.sample, &whole);
    struct pw_perf_sample sample = taken.sample;
    for (sample.stack_bytes = 0; sample.stack_bytes < taken.sample.stack_bytes;
         sample.stack_bytes += 4) {
        pw_unwind(mappings, &sample, &part);
        assert_int_equal(part.is_whole, part.depth == whole.depth);
        assert_int_equal(part.frames[part.depth - 1].distance,
                         whole.frames[part.depth - 1].distance);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int words = (int)(taken.sample.stack_bytes / 8);
    for (int round = 0; round < 5000; round++) {
        memmove(taken.stack + 8 * (size_t)g_rand_int_range(random, 0, words),
                taken.stack + 8 * (size_t)g_rand_int_range(random, 0, words), 8);
        pw_unwind(mappings, &taken.sample, &part);
        assert_in_range(part.depth, 1, PW_MOST_FRAMES);
    }
}
#else
TEST(it_finds_the_same_callers_as_libgcc)
{
    skip();
}

TEST(a_short_copy_gives_the_start_of_the_stack_and_garbage_does_no_harm)
{
    skip();
}
#endif

MAIN(CASE(a_sample_is_read_only_if_it_is_whole),
     CASE(the_clocks_add_up_to_the_rate_and_their_stacks_fit_the_ring),
     CASE(a_full_node_is_sampled_less_often), CASE(it_finds_the_same_callers_as_libgcc),
     CASE(a_short_copy_gives_the_start_of_the_stack_and_garbage_does_no_harm))
