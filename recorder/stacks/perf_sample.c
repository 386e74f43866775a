#include "recorder/stacks/perf_sample.h"

static const int perf_numbers[PW_REGISTERS] = {PW_PERF_REGISTERS};

uint64_t pw_register_mask(enum pw_register first)
{
    uint64_t mask = 0;
    for (int i = first; i < PW_REGISTERS; i++)
        mask |= perf_numbers[i] < 0 ? 0 : UINT64_C(1) << perf_numbers[i];
    return mask;
}

struct words {
    const uint64_t *at, *end;
    bool have_run_out;
};

static const uint64_t *take(struct words *words, uint64_t count)
{
    words->have_run_out |= count > (uint64_t)(words->end - words->at);
    if (words->have_run_out)
        return NULL;
    words->at += count;
    return words->at - count;
}

static uint64_t take_one(struct words *words)
{
    const uint64_t *word = take(words, 1);
    return word ? *word : 0;
}

static void read_chain(struct words *words, struct pw_perf_sample *sample)
{
    size_t length = take_one(words);
    const uint64_t *chain = take(words, length);
    for (; chain && length > 0 && *chain >= PERF_CONTEXT_MAX; length--)
        chain++;
    sample->chain = chain;
    sample->chain_length = chain ? length : 0;
    if (sample->chain_length > 0)
        sample->registers[PW_PROGRAM_COUNTER] = *chain;
}

/* A thread that has left user space for good has none. */
static void read_registers(struct words *words, uint64_t mask, struct pw_perf_sample *sample)
{
    if (take_one(words) == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    const uint64_t *values = take(words, (uint64_t)__builtin_popcountll(mask));
    for (int i = 0; values && i < PW_REGISTERS; i++) {
        uint64_t bit = perf_numbers[i] < 0 ? 0 : UINT64_C(1) << perf_numbers[i];
        if (mask & bit)
            sample->registers[i] = values[__builtin_popcountll(mask & (bit - 1))];
    }
}

/* The room is followed by how much of it the kernel could fill. */
static void read_stack(struct words *words, struct pw_perf_sample *sample)
{
    uint64_t room = take_one(words);
    sample->stack = (const void *)take(words, room / sizeof(uint64_t));
    uint64_t filled = room > 0 ? take_one(words) : 0;
    sample->stack_bytes = filled < room ? filled : room;
}

bool pw_read_perf_sample(const struct perf_event_attr *attr, const struct perf_event_header *header,
                         struct pw_perf_sample *sample)
{
    struct words words = {(const void *)(header + 1),
                          (const uint64_t *)header + header->size / sizeof(uint64_t)};
    *sample = (struct pw_perf_sample){
        .head = (const void *)take(&words, sizeof *sample->head / sizeof(uint64_t)),
        .in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
        .is_exact = header->misc & PERF_RECORD_MISC_EXACT_IP};
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        read_chain(&words, sample);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(&words, attr->sample_regs_user, sample);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        read_stack(&words, sample);
    if (attr->sample_type & PERF_SAMPLE_DATA_SRC)
        sample->data_source = take_one(&words);
    return !words.have_run_out;
}
