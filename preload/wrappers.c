/* The MPI entry points, for every MPI and language, expanded from the table of calls. */
#include "preload/interposer.h"

/* clang-format off */
#define WORDS_0(each, none) none
#define WORDS_1(each, none) each(0)
#define WORDS_2(each, none) WORDS_1(each, none), each(1)
#define WORDS_3(each, none) WORDS_2(each, none), each(2)
#define WORDS_4(each, none) WORDS_3(each, none), each(3)
#define WORDS_5(each, none) WORDS_4(each, none), each(4)
#define WORDS_6(each, none) WORDS_5(each, none), each(5)
#define WORDS_7(each, none) WORDS_6(each, none), each(6)
#define WORDS_8(each, none) WORDS_7(each, none), each(7)
#define WORDS_9(each, none) WORDS_8(each, none), each(8)
#define WORDS_10(each, none) WORDS_9(each, none), each(9)
#define WORDS_11(each, none) WORDS_10(each, none), each(10)
#define WORDS_12(each, none) WORDS_11(each, none), each(11)
#define WORDS_13(each, none) WORDS_12(each, none), each(12)
#define WORDS_14(each, none) WORDS_13(each, none), each(13)
/* clang-format on */

#define PARAMETER(index) pw_word word##index
#define ARGUMENT(index) word##index
#define PARAMETERS(count) WORDS_##count(PARAMETER, void)
#define ARGUMENTS(count) WORDS_##count(ARGUMENT, )

/* MPI_ERR_OTHER in MPICH and MPI_ERR_TRUNCATE elsewhere: an error under every ABI. */
enum { NO_SUCH_CALL = 15 };

static pw_word fail_in_fortran(pw_word ierror)
{
    if (ierror) /* optional in mpi_f08 */
        *(int *)ierror = NO_SUCH_CALL;
    return NO_SUCH_CALL;
}

/* The target is looked up at the first call, since MPI may be loaded long after this library. */
#define TARGET(symbol, count, without_target)                         \
    static void *_Atomic cache;                                       \
    void *found = atomic_load_explicit(&cache, memory_order_relaxed); \
    if (PW_UNLIKELY(!found))                                          \
        found = pw_resolve(&cache, #symbol);                          \
    if (PW_UNLIKELY(!found))                                          \
        return without_target;                                        \
    pw_word (*target)(PARAMETERS(count)) = (pw_word(*)(PARAMETERS(count)))found

#define WRAP(symbol, call, count, leave, without_target)     \
    PW_EXPORT pw_word symbol(PARAMETERS(count))              \
    {                                                        \
        TARGET(symbol, count, without_target);               \
        struct pw_frame frame;                               \
        pw_enter(&frame, call, __builtin_return_address(0)); \
        pw_word result = target(ARGUMENTS(count));           \
        leave(&frame);                                       \
        return result;                                       \
    }

/* PMPI_X too, so that calls are seen behind a tool that comes before this library. */
#define WRAP_C(name, call, count, leave)               \
    WRAP(MPI_##name, call, count, leave, NO_SUCH_CALL) \
    WRAP(PMPI_##name, call, count, leave, NO_SUCH_CALL)

#define WRAP_F(symbol, call, count, ierror, leave) \
    WRAP(symbol, call, count, leave, fail_in_fortran((pw_word[]){ARGUMENTS(count)}[ierror]))

/* Plain mpi_x is left out, since unrelated C libraries have functions of such names. Code built
 * without trailing underscores is counted when it reaches the C layer. */
#define WRAP_FORTRAN(lower, upper, ...)  \
    WRAP_F(mpi_##lower##_, __VA_ARGS__)  \
    WRAP_F(mpi_##lower##__, __VA_ARGS__) \
    WRAP_F(MPI_##upper, __VA_ARGS__)     \
    WRAP_F(mpi_##lower##_f08_, __VA_ARGS__)

#define PLAIN(name, lower, count, words)
#define LARGE(name, lower, count, words) WRAP_C(name##_c, PW_MPI_##name, count, pw_leave)
#define BUFFER(name, lower, count, words) \
    WRAP_F(mpi_##lower##_f08ts_, PW_MPI_##name, words, count, pw_leave)
#define BUFFER_LARGE(name, lower, count, words) \
    BUFFER(name, lower, count, words)           \
    LARGE(name, lower, count, words)            \
    WRAP_F(mpi_##lower##_f08ts_large_, PW_MPI_##name, words, count, pw_leave)

#define PW_CALL(name, lower, upper, count, words, forms)              \
    WRAP_C(name, PW_MPI_##name, count, pw_leave)                      \
    WRAP_FORTRAN(lower, upper, PW_MPI_##name, words, count, pw_leave) \
    forms(name, lower, count, words)

#define PW_LIFECYCLE(name, lower, upper, count, words, edge) \
    WRAP_C(name, PW_MPI_##name, count, pw_leave_##edge)      \
    WRAP_FORTRAN(lower, upper, PW_MPI_##name, words, (words)-1, pw_leave_##edge)

#include "format/mpi_calls.def"

static void control(int level)
{
    if (level == 0 || level == 1)
        pw_set_paused(level == 0);
}

/* MPI_Pcontrol is variadic: another tool may want the words that came in registers. */
#define WRAP_PCONTROL(symbol, level)        \
    PW_EXPORT pw_word symbol(PARAMETERS(6)) \
    {                                       \
        control(level);                     \
        TARGET(symbol, 6, 0);               \
        return target(ARGUMENTS(6));        \
    }

WRAP_PCONTROL(MPI_Pcontrol, (int)word0)
WRAP_PCONTROL(PMPI_Pcontrol, (int)word0)
WRAP_PCONTROL(mpi_pcontrol_, *(const int *)word0)
WRAP_PCONTROL(mpi_pcontrol__, *(const int *)word0)
WRAP_PCONTROL(MPI_PCONTROL, *(const int *)word0)
WRAP_PCONTROL(mpi_pcontrol_f08_, *(const int *)word0)
