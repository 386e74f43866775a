#include "analysis/symbols/assembly/instruction_sets.h"

#include <string.h>

/* words are between spaces. */
static bool starts_with_any(const char *text, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (strncmp(text, words, length) == 0)
            return true;
    return false;
}

static uint64_t address_in(const char *operand)
{
    return g_ascii_isdigit(*operand) ? g_ascii_strtoull(operand, NULL, 0) : 0;
}

static enum pw_control_flow x86_flow(const char *name)
{
    if (starts_with_any(name, "ret ud2 hlt"))
        return PW_RETURNS;
    if (starts_with_any(name, "call"))
        return PW_CALLS;
    if (starts_with_any(name, "jmp"))
        return PW_JUMPS;
    return starts_with_any(name, "j loop") ? PW_BRANCHES : PW_GOES_ON;
}

/* Floating-point mnemonics end in p for packed or s for scalar, and a letter for the precision. */
static enum pw_arithmetic x86_arithmetic(const char *name)
{
    name += *name == 'v';
    if (starts_with_any(name, "padd psub pmul pmadd pmin pmax pdp pavg psad"))
        return PW_VECTOR;
    if (starts_with_any(name, "fadd fsub fmul fdiv fsqrt"))
        return PW_SCALAR;
    if (!starts_with_any(name, "add sub mul div sqrt rsqrt rcp min max fmadd fmsub fnmadd fnmsub "
                               "hadd hsub dp round rndscale scalef"))
        return PW_NO_ARITHMETIC;
    const char *end = name + strlen(name) - 2;
    if (starts_with_any(end, "ps pd ph"))
        return PW_VECTOR;
    return starts_with_any(end, "ss sd sh") ? PW_SCALAR : PW_NO_ARITHMETIC;
}

static void classify_x86(const char *mnemonic, const char *operands,
                         struct pw_instruction *instruction)
{
    const char *prefix_end = strrchr(mnemonic, ' '), *name = prefix_end ? prefix_end + 1 : mnemonic;
    instruction->flow = x86_flow(name);
    instruction->target = instruction->flow == PW_GOES_ON ? 0 : address_in(operands);
    instruction->arithmetic = x86_arithmetic(name);
    if (instruction->arithmetic == PW_VECTOR)
        instruction->bits = strstr(operands, "zmm") ? 512 : strstr(operands, "ymm") ? 256 : 128;
}

enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, LONGEST_VECTOR_INSTRUCTION = 12 };

/* The ModRM byte, and the SIB byte and displacement that it may call for. */
static size_t operand_size(const unsigned char *bytes)
{
    int mode = bytes[0] >> 6, has_index = mode != 3 && (bytes[0] & 7) == 4;
    bool is_absolute = mode == 0 && (bytes[has_index] & 7) == 5;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

/* Maps 5 and 6 have the half-precision forms of maps 1 and 2. */
static enum pw_arithmetic arithmetic_of_opcode(int map, int opcode, int implied_prefix)
{
    if ((map == 1 || map == 5) && opcode && strchr("\x51\x58\x59\x5c\x5d\x5e\x5f", opcode))
        return implied_prefix < 2 ? PW_VECTOR : PW_SCALAR;
    if ((map == 2 || map == 6) && opcode >= 0x96 && opcode <= 0xbf && (opcode & 15) >= 6)
        return (opcode & 9) == 9 ? PW_SCALAR : PW_VECTOR;
    return PW_NO_ARITHMETIC;
}

static size_t skip_x86(const unsigned char *start, size_t room, struct pw_instruction *instruction)
{
    unsigned char bytes[LONGEST_VECTOR_INSTRUCTION] = {0};
    memcpy(bytes, start, MIN(room, sizeof bytes));
    size_t prefix = bytes[0] == EVEX ? 4 : bytes[0] == VEX3 ? 3 : bytes[0] == VEX2 ? 2 : 0;
    if (!prefix) {
        g_snprintf(instruction->text, sizeof instruction->text, ".byte 0x%02x", bytes[0]);
        return 1;
    }
    int map = prefix == 2 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
    bool has_immediate =
        map == 3 || (map == 1 && opcode && strchr("\x70\x71\x72\x73\xc2\xc4\xc5\xc6", opcode));
    size_t size = prefix + 1 + operand_size(bytes + prefix + 1) + has_immediate;
    bool has_rounding = prefix == 4 && bytes[3] & 0x10 && bytes[5] >> 6 == 3;
    int length = has_rounding  ? 2
                 : prefix == 4 ? (bytes[3] >> 5) & 3
                               : (bytes[prefix - 1] >> 2) & 1;
    instruction->arithmetic = arithmetic_of_opcode(map, opcode, bytes[MIN(prefix - 1, 2)] & 3);
    instruction->bits = instruction->arithmetic == PW_VECTOR ? 128 << length : 0;
    g_strlcpy(instruction->text, prefix == 4 ? "(AVX-512)" : "(AVX)", sizeof instruction->text);
    for (size_t i = 0; i < MIN(size, room); i++)
        g_snprintf(strchr(instruction->text, '\0'), sizeof " ff", " %02x", bytes[i]);
    return size;
}

const struct pw_instruction_set pw_x86_64 = {classify_x86, skip_x86};

static enum pw_control_flow arm_flow(const char *name)
{
    if (starts_with_any(name, "ret brk udf"))
        return PW_RETURNS;
    if (starts_with_any(name, "bl"))
        return PW_CALLS;
    if (strcmp(name, "b") == 0 || strcmp(name, "br") == 0)
        return PW_JUMPS;
    return starts_with_any(name, "b. cbz cbnz tbz tbnz") ? PW_BRANCHES : PW_GOES_ON;
}

/* The registers tell: v for NEON, and z for SVE, whose width the processor chooses. */
static void classify_arm(const char *name, const char *operands, struct pw_instruction *instruction)
{
    const char *immediate = strrchr(operands, '#');
    instruction->flow = arm_flow(name);
    instruction->target =
        instruction->flow != PW_GOES_ON && immediate ? address_in(immediate + 1) : 0;
    bool is_real = *name == 'f' && starts_with_any(name + 1, "add sub mul div sqrt madd msub mad "
                                                             "msb ml nm min max abd recp rsqrt "
                                                             "cmla cadd");
    bool is_vector = *operands == 'v' || *operands == 'z';
    if (is_vector && (is_real || starts_with_any(name, "add sub mul mla mls smin smax umin umax "
                                                       "smul umul smla umla sdot udot")))
        instruction->arithmetic = PW_VECTOR;
    else if (is_real)
        instruction->arithmetic = PW_SCALAR;
    const char *lanes = strchr(operands, '.');
    if (instruction->arithmetic == PW_VECTOR && *operands == 'v' && lanes)
        instruction->bits = starts_with_any(lanes, ".2s .4h .8b") ? 64 : 128;
}

static size_t skip_arm(const unsigned char *bytes, size_t room, struct pw_instruction *instruction)
{
    uint32_t word = 0;
    memcpy(&word, bytes, MIN(room, sizeof word));
    word = GUINT32_FROM_LE(word);
    bool is_sve = ((word >> 25) & 15) == 2, is_sve_floating_point = word >> 25 == 0x32;
    g_snprintf(instruction->text, sizeof instruction->text, "%s 0x%08x", is_sve ? "(SVE)" : ".inst",
               word);
    instruction->arithmetic = is_sve_floating_point ? PW_VECTOR : PW_NO_ARITHMETIC;
    return sizeof word;
}

const struct pw_instruction_set pw_aarch64 = {classify_arm, skip_arm};
