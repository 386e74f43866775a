#include "recorder/stacks/unwinder.h"

#include <string.h>

#ifdef __aarch64__
static const uint64_t CODE_ADDRESS_BITS = (UINT64_C(1) << 48) - 1; /* the rest may be a signature */
#else
static const uint64_t CODE_ADDRESS_BITS = UINT64_MAX;
#endif

/* The registers, and then what else a term may start from. 0 stands for unknown. */
struct frame {
    uint64_t values[PW_UNKNOWABLE + 1];
};

/* 0 if it lies outside the copy. */
static uint64_t word_at(const struct pw_perf_sample *sample, uint64_t address)
{
    uint64_t distance = address - sample->registers[PW_STACK_POINTER], word = 0;
    if (distance < sample->stack_bytes && sample->stack_bytes - distance >= sizeof word)
        memcpy(&word, sample->stack + distance, sizeof word);
    return word;
}

/* A table goes on naming the slot of a register that has been popped. It then has that value. */
static uint64_t value_of(const struct pw_perf_sample *sample, const struct frame *frame,
                         struct pw_unwind_term term, uint64_t if_popped)
{
    uint64_t value = frame->values[term.base] + (uint64_t)(int64_t)term.offset;
    if (frame->values[term.base] == 0)
        return 0;
    if (!term.is_loaded)
        return value;
    if (value < sample->registers[PW_STACK_POINTER])
        return if_popped;
    value = word_at(sample, value);
    return value ? value + (uint64_t)(int64_t)term.addend : 0;
}

/* Moves on to the caller. If that cannot be found, the registers stay as they were. */
static bool step(const struct pw_perf_sample *sample, const struct pw_unwind_rule *rule,
                 struct frame *frame)
{
    uint64_t *values = frame->values;
    values[PW_FRAME_ADDRESS] = value_of(sample, frame, rule->frame_address, 0);
    uint64_t ip = value_of(sample, frame, rule->return_address, values[PW_RETURN_ADDRESS]);
    if (ip == 0 || values[PW_FRAME_ADDRESS] < values[PW_STACK_POINTER])
        return false;
    *frame = (struct frame){{
        [PW_BASE_REGISTER] = value_of(sample, frame, rule->base_register, values[PW_BASE_REGISTER]),
        [PW_FRAME_POINTER] = value_of(sample, frame, rule->frame_pointer, values[PW_FRAME_POINTER]),
        [PW_STACK_POINTER] = values[PW_FRAME_ADDRESS],
        [PW_PROGRAM_COUNTER] = ip & CODE_ADDRESS_BITS,
    }};
    return true;
}

/* Code without a table is given the benefit of the doubt. On aarch64, a table goes by the stack
 * pointer even if there is a frame pointer, which is then saved just below the return address. */
static bool has_frame_pointer(const struct pw_unwind_rule *rule)
{
    if (!rule || rule->frame_address.base == PW_FRAME_POINTER)
        return true;
#ifdef __aarch64__
    return rule->frame_pointer.is_loaded && rule->return_address.is_loaded &&
           rule->frame_pointer.offset + 8 == rule->return_address.offset;
#else
    return false;
#endif
}

/* False if that is no code, or the stack is full. */
static bool add_frame(struct pw_mappings *mappings, const struct pw_perf_sample *sample,
                      uint64_t address, struct pw_stack *stack, const struct pw_unwind_rule **rule)
{
    struct pw_code_place place = pw_mappings_find(mappings, (pid_t)sample->head->pid, address);
    if (!place.segment || stack->depth == PW_MOST_FRAMES)
        return false;
    stack->frames[stack->depth++] = place;
    *rule = pw_mappings_rule(place);
    stack->is_whole = *rule && (*rule)->is_outermost;
    return true;
}

/* The kernel has followed the frame pointers through the whole stack, and not just the copy. If it
 * came by this one, its chain holds from here, for as long as each function has one. */
static void follow_chain(struct pw_mappings *mappings, const struct pw_perf_sample *sample,
                         uint64_t frame_pointer, struct pw_stack *stack)
{
    size_t next = 1;
    uint64_t link = sample->registers[PW_FRAME_POINTER];
    for (; link != frame_pointer && next < sample->chain_length; next++)
        if (!(link = word_at(sample, link)))
            return;
    const struct pw_unwind_rule *rule = NULL;
    while (next < sample->chain_length && has_frame_pointer(rule))
        if (!add_frame(mappings, sample, sample->chain[next++] - 1, stack, &rule))
            return;
}

void pw_unwind(struct pw_mappings *mappings, const struct pw_perf_sample *sample,
               struct pw_stack *stack)
{
    struct frame frame = {{0}};
    memcpy(frame.values, sample->registers, sizeof sample->registers);
    stack->depth = 0;
    stack->is_whole = false;
    const struct pw_unwind_rule *rule;
    /* A call may be its function's last instruction, so we look just before the return address. */
    for (uint64_t back = 0;; back = !rule->is_signal_frame) {
        if (!add_frame(mappings, sample, frame.values[PW_PROGRAM_COUNTER] - back, stack, &rule) ||
            stack->is_whole)
            return;
        if (!rule || !step(sample, rule, &frame))
            break;
    }
    if (has_frame_pointer(rule))
        follow_chain(mappings, sample, frame.values[PW_FRAME_POINTER], stack);
}
