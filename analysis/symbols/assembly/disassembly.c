#include "config.h"

#include "analysis/symbols/assembly/disassembly.h"

#if HAVE_CAPSTONE
#include "analysis/symbols/assembly/instruction_sets.h"

#include <capstone.h>
#include <elf.h>
#include <string.h>

#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

static const struct processor {
    int machine;
    cs_arch arch;
    cs_mode mode;
    const struct pw_instruction_set *set;
} processors[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64, &pw_x86_64},
    {EM_AARCH64, CS_ARCH_AARCH64, CS_MODE_LITTLE_ENDIAN, &pw_aarch64},
};

/* Returns its size, which is at most `room`. */
static size_t decode(csh handle, cs_insn *decoded, const struct pw_instruction_set *set,
                     const unsigned char *bytes, size_t room, struct pw_instruction *instruction)
{
    uint64_t address = instruction->offset;
    /* Capstone 4 takes AVX-512's rounding mode from a byte of the next instruction. */
    if (!cs_disasm_iter(handle, &(const uint8_t *){bytes}, &(size_t){room}, &address, decoded) ||
        strstr(decoded->op_str, "-sae}")) {
        size_t size = set->skip_unknown(bytes, room, instruction);
        return MIN(size, room);
    }
    g_snprintf(instruction->text, sizeof instruction->text, "%s%s%s", decoded->mnemonic,
               *decoded->op_str ? " " : "", decoded->op_str);
    set->classify(decoded->mnemonic, decoded->op_str, instruction);
    return decoded->size;
}

static void decode_all(const struct processor *processor, const struct pw_machine_code *code,
                       const GArray *known, GArray *instructions)
{
    csh handle;
    if (cs_open(processor->arch, processor->mode, &handle) != CS_ERR_OK)
        return;
    cs_insn *decoded = cs_malloc(handle);
    const uint64_t *starts = (const void *)known->data;
    for (size_t at = 0, next = 0; decoded && at < code->size;) {
        struct pw_instruction instruction = {code->start + at};
        while (next < known->len && starts[next] <= instruction.offset)
            next++;
        size_t end = next < known->len ? MIN(starts[next] - code->start, code->size) : code->size;
        at += decode(handle, decoded, processor->set, code->bytes + at, end - at, &instruction);
        g_array_append_val(instructions, instruction);
    }
    if (decoded)
        cs_free(decoded, 1);
    cs_close(&handle);
}

GArray *pw_disassemble(const struct pw_machine_code *code, const GArray *known)
{
    GArray *instructions = PW_ARRAY_OF(struct pw_instruction);
    for (size_t i = 0; i < G_N_ELEMENTS(processors); i++)
        if (processors[i].machine == code->machine)
            decode_all(&processors[i], code, known, instructions);
    return instructions;
}

#else

GArray *pw_disassemble(G_GNUC_UNUSED const struct pw_machine_code *code,
                       G_GNUC_UNUSED const GArray *known)
{
    return PW_ARRAY_OF(struct pw_instruction);
}

#endif
