#include "config.h"

#include "recorder/stacks/unwind_table.h"

#include <glib.h>

#if HAVE_LIBDW
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum { MOST_RULES = 1 << 16, MOST_TERMS = 8, ENTRY_CODE_BYTES = 128 };

struct pw_unwind_table {
    Elf *elf;
    Dwarf_CFI *cfi;
    GHashTable *rules; /* by address; NULL where there is none */
};

static const int dwarf_numbers[PW_REGISTERS] = {PW_DWARF_REGISTERS};
static const struct pw_unwind_term unknowable = {PW_UNKNOWABLE};

static struct pw_unwind_table *table_of(Elf *elf)
{
    Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
    if (!cfi) {
        elf_end(elf);
        return NULL;
    }
    elf_cntl(elf, ELF_C_FDDONE);
    struct pw_unwind_table *table = g_new(struct pw_unwind_table, 1);
    *table = (struct pw_unwind_table){elf, cfi, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return table;
}

/* It is read and not mapped: a file that is overwritten during the run must not kill us. */
struct pw_unwind_table *pw_unwind_table_of_file(int fd)
{
    elf_version(EV_CURRENT);
    return table_of(elf_begin(fd, ELF_C_READ, NULL));
}

/* Ours is the same as the ranks'. libelf wants a copy that it may write to. */
struct pw_unwind_table *pw_unwind_table_of_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return NULL;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    elf_version(EV_CURRENT);
    return table_of(elf_memory(memcpy(g_malloc(size), image, size), size));
}

static struct pw_unwind_term plus(struct pw_unwind_term term, int64_t amount)
{
    if (term.is_loaded ? amount < -1024 || amount > 1024 : amount != (int32_t)amount)
        return unknowable;
    if (term.is_loaded)
        term.addend = (int16_t)(term.addend + amount);
    else if (__builtin_add_overflow(term.offset, amount, &term.offset))
        return unknowable;
    return term;
}

static struct pw_unwind_term loaded(struct pw_unwind_term term)
{
    if (term.is_loaded)
        return unknowable;
    term.is_loaded = true;
    return term;
}

/* A PLT's rule goes by the low bits of x86's program counter, which has the return address's
 * number. Those are the same wherever the module is loaded. */
static struct pw_unwind_term register_term(Dwarf_Word number, uint64_t address)
{
    for (int i = 0; i < PW_REGISTERS; i++) {
        if (number != (Dwarf_Word)dwarf_numbers[i])
            continue;
        bool is_counter = i == PW_RETURN_ADDRESS && number == 16;
        return is_counter
                   ? (struct pw_unwind_term){PW_CONSTANT, .offset = (int32_t)(address & 0xfff)}
                   : (struct pw_unwind_term){i};
    }
    return unknowable;
}

/* False unless the operation pushes a value and takes none. */
static bool read_operand(const Dwarf_Op *op, uint64_t address, struct pw_unwind_term *term)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *term = (struct pw_unwind_term){PW_CONSTANT, .offset = op->atom - DW_OP_lit0};
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        *term = plus(register_term(op->atom - DW_OP_breg0, address), (int64_t)op->number);
    else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        *term = plus(register_term(op->number, address), (int64_t)op->number2);
    else if (op->atom == DW_OP_call_frame_cfa)
        *term = (struct pw_unwind_term){PW_FRAME_ADDRESS};
    else
        return false;
    return true;
}

static struct pw_unwind_term combined(int atom, struct pw_unwind_term a, struct pw_unwind_term b)
{
    if (b.base != PW_CONSTANT || b.is_loaded)
        return unknowable;
    if (atom == DW_OP_plus)
        return plus(a, b.offset);
    if (a.base != PW_CONSTANT || a.is_loaded)
        return unknowable;
    if (atom == DW_OP_and)
        a.offset &= b.offset;
    else if (atom == DW_OP_ge)
        a.offset = a.offset >= b.offset;
    else if (atom == DW_OP_shl)
        a.offset = (int32_t)((uint32_t)a.offset << (b.offset & 31));
    else
        return unknowable;
    return a;
}

/* Enough of DWARF's expressions for realigned stacks, signal frames and PLTs. */
static struct pw_unwind_term term_of(const Dwarf_Op *ops, size_t count, uint64_t address)
{
    struct pw_unwind_term terms[MOST_TERMS];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && op->atom != DW_OP_stack_value; op++) {
        if (depth < MOST_TERMS && read_operand(op, address, &terms[depth])) {
            depth++;
        } else if (depth > 0 && op->atom == DW_OP_deref) {
            terms[depth - 1] = loaded(terms[depth - 1]);
        } else if (depth > 0 && op->atom == DW_OP_plus_uconst) {
            terms[depth - 1] = plus(terms[depth - 1], (int64_t)op->number);
        } else if (depth > 1) {
            depth--;
            terms[depth - 1] = combined(op->atom, terms[depth - 1], terms[depth]);
        } else {
            return unknowable;
        }
    }
    return depth > 0 ? terms[depth - 1] : unknowable;
}

/* A register that the table is silent about has kept its value. libdw calls some such undefined. */
static struct pw_unwind_term caller_value(Dwarf_Frame *frame, enum pw_register which,
                                          uint64_t address, bool *is_undefined)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, dwarf_numbers[which], room, &ops, &count) != 0)
        return unknowable;
    *is_undefined = count == 0 && ops;
    if (count == 0)
        return (struct pw_unwind_term){which};
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
    struct pw_unwind_term term = term_of(ops, count, address);
    return is_value ? term : loaded(term);
}

static struct pw_unwind_rule *read_rule(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return NULL;
    struct pw_unwind_rule *rule = g_new0(struct pw_unwind_rule, 1);
    Dwarf_Op *ops;
    size_t count;
    bool ignored;
    dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
    rule->frame_address =
        dwarf_frame_cfa(frame, &ops, &count) == 0 ? term_of(ops, count, address) : unknowable;
    rule->base_register = caller_value(frame, PW_BASE_REGISTER, address, &ignored);
    rule->frame_pointer = caller_value(frame, PW_FRAME_POINTER, address, &ignored);
    rule->return_address = caller_value(frame, PW_RETURN_ADDRESS, address, &rule->is_outermost);
    free(frame);
    return rule;
}

/* The dynamic loader's first instructions have no table, and nothing has called them. */
static struct pw_unwind_rule *rule_of_entry_code(Elf *elf, uint64_t address)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || !header.e_entry ||
        address - header.e_entry >= ENTRY_CODE_BYTES)
        return NULL;
    struct pw_unwind_rule *rule = g_new0(struct pw_unwind_rule, 1);
    rule->is_outermost = true;
    return rule;
}

const struct pw_unwind_rule *pw_unwind_rule_at(struct pw_unwind_table *table, uint64_t address)
{
    void *rule = NULL;
    if (!table ||
        g_hash_table_lookup_extended(table->rules, GSIZE_TO_POINTER(address), NULL, &rule))
        return rule;
    if (g_hash_table_size(table->rules) == MOST_RULES)
        g_hash_table_remove_all(table->rules);
    rule = read_rule(table->cfi, address);
    rule = rule ? rule : rule_of_entry_code(table->elf, address);
    g_hash_table_insert(table->rules, GSIZE_TO_POINTER(address), rule);
    return rule;
}

#else

struct pw_unwind_table *pw_unwind_table_of_file(G_GNUC_UNUSED int fd)
{
    return NULL;
}

struct pw_unwind_table *pw_unwind_table_of_vdso(void)
{
    return NULL;
}

const struct pw_unwind_rule *pw_unwind_rule_at(G_GNUC_UNUSED struct pw_unwind_table *table,
                                               G_GNUC_UNUSED uint64_t address)
{
    return NULL;
}

#endif
