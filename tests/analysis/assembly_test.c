/* Loops, instructions that Capstone does not know, and callers that are lent. */
#include "config.h"

#include "tests/support/unit.h"

#include "analysis/symbols/assembly/disassembly.h"
#include "analysis/symbols/assembly/instruction_sets.h"
#include "analysis/symbols/assembly/loops.h"
#include "analysis/symbols/call_tree.h"

#include <elf.h>
#include <string.h>

enum { START = 0x100, LENGTH = 24 };

/* Each gets the set of those that it leads to in one step or more. */
static void find_reach(const struct pw_instruction *code, uint32_t *reach)
{
    for (int i = 0; i < LENGTH; i++) {
        bool goes_on = code[i].flow != PW_JUMPS && code[i].flow != PW_RETURNS && i + 1 < LENGTH;
        reach[i] =
            (goes_on ? 1U << (i + 1) : 0) | (code[i].target ? 1U << (code[i].target - START) : 0);
    }
    for (int via = 0; via < LENGTH; via++)
        for (int i = 0; i < LENGTH; i++)
            reach[i] |= reach[i] >> via & 1 ? reach[via] : 0;
}

TEST(an_instruction_is_in_a_loop_exactly_if_it_can_reach_itself)
{
    static const enum pw_control_flow flows[] = {PW_BRANCHES, PW_BRANCHES, PW_JUMPS, PW_RETURNS};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GArray) all = g_array_set_size(PW_ARRAY_OF(struct pw_instruction), LENGTH);
        struct pw_instruction *code = (void *)all->data;
        for (int i = 0; i < LENGTH; i++) {
            int kind = g_rand_int_range(random, 0, 14);
            code[i] = (struct pw_instruction){
                START + i, .flow = kind < 4 ? flows[kind] : PW_GOES_ON,
                .target = kind < 3 ? START + g_rand_int(random) % LENGTH : 0};
        }
        uint32_t reach[LENGTH];
        find_reach(code, reach);
        pw_find_loops(all);
        for (int i = 0; i < LENGTH; i++) {
            assert_int_equal(code[i].depth > 0, reach[i] >> i & 1);
            assert_true(code[i].depth == 0 || reach[i] >> (code[i].loop - START) & 1);
        }
    }
}

TEST(the_cases_of_a_switch_are_in_the_loop_around_it)
{
    static const struct pw_instruction code[] = {
        {1, .flow = PW_BRANCHES, .target = 6}, {2, .flow = PW_JUMPS},
        {3, .flow = PW_JUMPS, .target = 1},    {4},
        {5, .flow = PW_JUMPS, .target = 1},    {6, .flow = PW_RETURNS}};
    g_autoptr(GArray) all =
        g_array_append_vals(PW_ARRAY_OF(struct pw_instruction), code, G_N_ELEMENTS(code));
    pw_find_loops(all);
    PW_EACH (const struct pw_instruction, instruction, all)
        assert_int_equal(instruction->loop, instruction->offset < 6);
}

/* Where Capstone does know an instruction, it is the judge. */
TEST(vector_instructions_are_measured_as_capstone_does)
{
    if (!HAVE_CAPSTONE)
        skip();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(GArray) known = PW_ARRAY_OF(uint64_t);
    int judged = 0;
    for (int round = 0; round < 20000; round++) {
        unsigned char bytes[16];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (unsigned char)g_rand_int(random);
        bytes[0] = round % 2 ? 0x62 : 0xc4;
        bytes[1] = (unsigned char)((bytes[1] & 0xe0) | (1 + round % 3));
        bytes[2] |= 4;
        g_autoptr(GArray) all =
            pw_disassemble(&(struct pw_machine_code){EM_X86_64, 0, bytes, sizeof bytes}, known);
        const struct pw_instruction *decoded = (const void *)all->data;
        if (*decoded->text != 'v' || g_str_has_prefix(decoded->text, "vzero"))
            continue;
        struct pw_instruction own = {0};
        assert_int_equal(pw_x86_64.skip_unknown(bytes, sizeof bytes, &own), decoded[1].offset);
        assert_true(own.arithmetic == PW_NO_ARITHMETIC || own.arithmetic == decoded->arithmetic);
        judged++;
    }
    assert_true(judged > 200);
}

TEST(samples_without_a_stack_get_callers_in_proportion)
{
    enum { MARK, FIRST, SECOND, LEAF, RARE };
    static const char *const names[] = {PW_NOT_UNWOUND, "first", "second", "leaf", "rare"};
    static const struct pw_job_frame frames[] = {
        {-1, 0, FIRST},      {0, 0, LEAF, 3, 30}, {-1, 0, SECOND},
        {2, 0, LEAF, 1, 10}, {-1, 0, MARK},       {4, 0, LEAF, 8, 100},
        {4, 0, RARE, 1, 7},  {-1, 1, SECOND},     {7, 1, LEAF, 5, 50}};
    g_autoptr(pw_job) job = pw_job_create();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        PW_APPEND(job->functions, struct pw_job_function, names[i]);
    g_array_append_vals(job->frames, frames, G_N_ELEMENTS(frames));
    pw_lend_callers(job);
    g_autofree double *joules = pw_joules_with_callees(job, NULL);
    assert_near(joules[FIRST], 30 + 75, 1e-9);
    assert_near(joules[SECOND], 10 + 25 + 50, 1e-9);
    assert_near(pw_joules_below(job, PW_NOT_UNWOUND), 7, 1e-9);
}

MAIN(CASE(an_instruction_is_in_a_loop_exactly_if_it_can_reach_itself),
     CASE(the_cases_of_a_switch_are_in_the_loop_around_it),
     CASE(vector_instructions_are_measured_as_capstone_does),
     CASE(samples_without_a_stack_get_callers_in_proportion))
