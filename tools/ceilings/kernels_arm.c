#include "tools/ceilings/kernels.h"

#ifdef __aarch64__

#include <sys/auxv.h>

enum { NEON_BYTES = 16, HAS_SVE = 1 << 22 /* of AT_HWCAP; older headers lack its name */ };

/* clang-format off */
#define CLOBBERS "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", \
    "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v31"
#define EACH(numbers, lines) ".irp i," numbers "\n" lines "\n.endr\n"
#define LOOP ".p2align 6\n1:\n"
#define SVE ".arch_extension sve\nptrue p0.b\n"

/* 24 chains cover four pipes with a latency of four cycles, and A64FX's two of nine. */
#define ALL "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
#define EIGHT "0,1,2,3,4,5,6,7"

/* `r` is the kind of register, and `place` where the vector number \i is, from an address. */
#define ARITHMETIC(name, start, r, place, multiply_add)                                    \
    static void name(size_t rounds, const void *operand, void *sums)                       \
    {                                                                                      \
        __asm__ volatile(start "ldr " r "31, [%[operand]]\n"                               \
                         EACH(ALL, "movi v\\i\\().2d, #0")                                 \
                         LOOP EACH(ALL, multiply_add)                                      \
                         "subs %[rounds], %[rounds], #1\nb.ne 1b\n"                        \
                         EACH(ALL, "str " r "\\i, [%[sums], " place "]")                   \
                         : [rounds] "+&r"(rounds)                                          \
                         : [operand] "r"(operand), [sums] "r"(sums) : CLOBBERS);           \
    }

#define NEON_PLACE "#\\i*16"
#define SVE_PLACE "#\\i, mul vl"
ARITHMETIC(doubles_neon, "", "q", NEON_PLACE, "fmla v\\i\\().2d, v31.2d, v31.2d")
ARITHMETIC(floats_neon, "", "q", NEON_PLACE, "fmla v\\i\\().4s, v31.4s, v31.4s")
ARITHMETIC(doubles_sve, SVE, "z", SVE_PLACE, "fmla z\\i\\().d, p0/m, z31.d, z31.d")
ARITHMETIC(floats_sve, SVE, "z", SVE_PLACE, "fmla z\\i\\().s, p0/m, z31.s, z31.s")

/* Each pass takes eight vectors: `load` and `store` move number \i between `r` and an address. */
#define STREAMS(unit, start, load, add, store, step)                                       \
    static void load_##unit(const void *array, size_t bytes)                               \
    {                                                                                      \
        const char *stop = (const char *)array + bytes;                                    \
        __asm__ volatile(start LOOP EACH(EIGHT, load("\\i\\()", "at")) step("at")          \
                         "cmp %[at], %[stop]\nb.lo 1b"                                     \
                         : [at] "+&r"(array) : [stop] "r"(stop) : CLOBBERS);               \
    }                                                                                      \
    static void add_##unit(void *sum, const void *left, const void *right, size_t bytes)   \
    {                                                                                      \
        const char *stop = (const char *)sum + bytes;                                      \
        __asm__ volatile(start LOOP                                                        \
                         EACH(EIGHT, load("\\i\\()", "left") load("1\\i\\()", "right"))    \
                         EACH(EIGHT, add store) step("left") step("right") step("sum")     \
                         "cmp %[sum], %[stop]\nb.lo 1b"                                    \
                         : [sum] "+&r"(sum), [left] "+&r"(left), [right] "+&r"(right)      \
                         : [stop] "r"(stop) : CLOBBERS);                                   \
    }

#define NEON_LOAD(number, from) "ldr q" number ", [%[" from "], " NEON_PLACE "]\n"
#define NEON_STEP(pointer) "add %[" pointer "], %[" pointer "], #128\n"
#define SVE_LOAD(number, from) "ld1d z" number ".d, p0/z, [%[" from "], " SVE_PLACE "]\n"
#define SVE_STEP(pointer) "addvl %[" pointer "], %[" pointer "], #8\n"
STREAMS(neon, "", NEON_LOAD, "fadd v\\i\\().2d, v\\i\\().2d, v1\\i\\().2d\n",
        "str q\\i, [%[sum], " NEON_PLACE "]", NEON_STEP)
STREAMS(sve, SVE, SVE_LOAD, "fadd z\\i\\().d, z\\i\\().d, z1\\i\\().d\n",
        "st1d z\\i\\().d, p0, [%[sum], " SVE_PLACE "]", SVE_STEP)
/* clang-format on */

static size_t sve_bytes(void)
{
    size_t bytes = 0;
    if (getauxval(AT_HWCAP) & HAS_SVE)
        __asm__ volatile(".arch_extension sve\ncntb %0" : "=r"(bytes));
    return bytes;
}

size_t pw_find_vector_units(struct pw_vector_unit units[PW_MOST_VECTOR_UNITS])
{
    size_t count = 0, bytes = sve_bytes();
    if (bytes > NEON_BYTES && PW_KERNEL_BLOCK % (8 * bytes) == 0)
        units[count++] =
            (struct pw_vector_unit){"SVE", bytes, 24, doubles_sve, floats_sve, load_sve, add_sve};
    units[count++] = (struct pw_vector_unit){"NEON",      NEON_BYTES, 24,      doubles_neon,
                                             floats_neon, load_neon,  add_neon};
    return count;
}

void pw_spend_cycles(size_t rounds)
{
    size_t sum = 0;
    __asm__ volatile(LOOP ".rept %c[cycles]\nadd %[sum], %[sum], %[rounds]\n.endr\n"
                          "subs %[rounds], %[rounds], #1\nb.ne 1b"
                     : [sum] "+&r"(sum), [rounds] "+&r"(rounds)
                     : [cycles] "i"(PW_CYCLES_PER_ROUND)
                     : "cc");
}

#endif
