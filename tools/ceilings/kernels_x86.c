#include "tools/ceilings/kernels.h"

#ifdef __x86_64__

/* clang-format off */
#define CLOBBERS "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
    "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm15"
#define EACH(numbers, lines) ".irp i," numbers "\n" lines "\n.endr\n"
#define LOOP ".p2align 6\n1:\n"

/* Twelve chains cover two pipes with a latency of five cycles. */
#define TWELVE "0,1,2,3,4,5,6,7,8,9,10,11"
#define FIRST_SIX "0,1,2,3,4,5"
#define LAST_SIX "6,7,8,9,10,11"
#define EIGHT "0,1,2,3,4,5,6,7"

/* `v` is "v" for AVX's form of an instruction, and `r` the kind of register. */
#define ARITHMETIC(name, v, r, width, zero, round, end)                                    \
    static void name(size_t rounds, const void *operand, void *sums)                       \
    {                                                                                      \
        __asm__ volatile(v "movups (%[operand]), %%" r "15\n"                              \
                         EACH(TWELVE, zero)                                                \
                         LOOP round "dec %[rounds]\njnz 1b\n"                              \
                         EACH(TWELVE, v "movups %%" r "\\i, \\i*" #width "(%[sums])") end  \
                         : [rounds] "+&r"(rounds)                                          \
                         : [operand] "r"(operand), [sums] "r"(sums) : CLOBBERS);           \
    }

#define VEX_ZERO "vxorps %%xmm\\i, %%xmm\\i, %%xmm\\i"
#define FMA(name, r, width, p)                                                             \
    ARITHMETIC(name, "v", r, width, VEX_ZERO,                                              \
               EACH(TWELVE, "vfmadd231" p " %%" r "15, %%" r "15, %%" r "\\i"), "vzeroupper")

/* Without FMA, half of the chains add and half multiply, which makes six accumulators' worth. */
#define AVX(name, p)                                                                       \
    ARITHMETIC(name, "v", "ymm", 32, VEX_ZERO,                                             \
               EACH(FIRST_SIX, "vadd" p " %%ymm15, %%ymm\\i, %%ymm\\i")                    \
               EACH(LAST_SIX, "vmul" p " %%ymm15, %%ymm\\i, %%ymm\\i"), "vzeroupper")
#define SSE(name, p)                                                                       \
    ARITHMETIC(name, "", "xmm", 16, "xorps %%xmm\\i, %%xmm\\i",                            \
               EACH(FIRST_SIX, "add" p " %%xmm15, %%xmm\\i")                               \
               EACH(LAST_SIX, "mul" p " %%xmm15, %%xmm\\i"), "")

#define STREAMS(unit, v, r, width, also, end)                                              \
    static void load_##unit(const void *array, size_t bytes)                               \
    {                                                                                      \
        const char *stop = (const char *)array + bytes;                                    \
        __asm__ volatile(LOOP EACH(EIGHT, v "movaps \\i*" #width "(%[at]), %%" r "\\i")    \
                         "add $8*" #width ", %[at]\ncmp %[stop], %[at]\njb 1b\n" end       \
                         : [at] "+&r"(array) : [stop] "r"(stop) : CLOBBERS);               \
    }                                                                                      \
    static void add_##unit(void *sum, const void *left, const void *right, size_t bytes)   \
    {                                                                                      \
        size_t at = 0;                                                                     \
        __asm__ volatile(LOOP EACH(EIGHT,                                                  \
                             v "movaps \\i*" #width "(%[left],%[at]), %%" r "\\i\n"        \
                             v "addpd \\i*" #width "(%[right],%[at]), " also "%%" r "\\i\n"\
                             v "movaps %%" r "\\i, \\i*" #width "(%[sum],%[at])")          \
                         "add $8*" #width ", %[at]\ncmp %[bytes], %[at]\njb 1b\n" end      \
                         : [at] "+&r"(at)                                                  \
                         : [sum] "r"(sum), [left] "r"(left), [right] "r"(right),           \
                           [bytes] "r"(bytes) : CLOBBERS);                                 \
    }

FMA(doubles_avx512, "zmm", 64, "pd")
FMA(floats_avx512, "zmm", 64, "ps")
FMA(doubles_fma, "ymm", 32, "pd")
FMA(floats_fma, "ymm", 32, "ps")
AVX(doubles_avx, "pd")
AVX(floats_avx, "ps")
SSE(doubles_sse, "pd")
SSE(floats_sse, "ps")
STREAMS(avx512, "v", "zmm", 64, "%%zmm\\i, ", "vzeroupper")
STREAMS(avx, "v", "ymm", 32, "%%ymm\\i, ", "vzeroupper")
STREAMS(sse, "", "xmm", 16, "", "")
/* clang-format on */

size_t pw_find_vector_units(struct pw_vector_unit units[PW_MOST_VECTOR_UNITS])
{
    size_t count = 0;
    if (__builtin_cpu_supports("avx512f"))
        units[count++] = (struct pw_vector_unit){
            "AVX-512", 64, 12, doubles_avx512, floats_avx512, load_avx512, add_avx512};
    if (__builtin_cpu_supports("fma"))
        units[count++] = (struct pw_vector_unit){"AVX with FMA", 32,       12,     doubles_fma,
                                                 floats_fma,     load_avx, add_avx};
    if (__builtin_cpu_supports("avx"))
        units[count++] =
            (struct pw_vector_unit){"AVX", 32, 6, doubles_avx, floats_avx, load_avx, add_avx};
    units[count++] =
        (struct pw_vector_unit){"SSE2", 16, 6, doubles_sse, floats_sse, load_sse, add_sse};
    return count;
}

/* It adds a register, since recent cores add constants in no time at all. */
void pw_spend_cycles(size_t rounds)
{
    size_t sum = 0;
    __asm__ volatile(LOOP ".rept %c[cycles]\nadd %[rounds], %[sum]\n.endr\ndec %[rounds]\njnz 1b"
                     : [sum] "+&r"(sum), [rounds] "+&r"(rounds)
                     : [cycles] "i"(PW_CYCLES_PER_ROUND)
                     : "cc");
}

#endif
