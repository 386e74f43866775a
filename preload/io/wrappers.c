/* The wrappers of libc's functions for files and sleep, expanded from functions.def.
 *
 * Each passes its call on unchanged, so cancellation points and checks for overflows stay. They get
 * their symbols by label, since libc's headers rename and redefine many of these names. */
#include "preload/io/accounting.h"
#include "preload/io/descriptors.h"
#include "preload/io/next.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/types.h>

#define ANY_SIZE SIZE_MAX

static uint64_t positive(ssize_t result)
{
    return result > 0 ? (uint64_t)result : 0;
}

/* -1 for a stream in memory. */
static int fd_of(FILE *stream)
{
    int saved = errno, fd = stream ? fileno(stream) : -1;
    errno = saved;
    return fd;
}

static bool is_file(FILE *stream)
{
    return pw_fd_is_file(fd_of(stream));
}

/* A stream's buffer, by the members that glibc's own inline functions rely on. Elsewhere it seems
 * empty. Another thread may be using it, so this is only a hint. */
struct buffer {
    uintptr_t start, next, end;
};

#ifdef __GLIBC__
const char *gnu_get_libc_version(void) __attribute__((weak));
#define BUFFER(stream, way)                                                        \
    (gnu_get_libc_version ? (struct buffer){(uintptr_t)(stream)->_IO_##way##_base, \
                                            (uintptr_t)(stream)->_IO_##way##_ptr,  \
                                            (uintptr_t)(stream)->_IO_##way##_end}  \
                          : (struct buffer){0})
#else
#define BUFFER(stream, way) ((struct buffer){0})
#endif
#define BUFFER_read(stream) BUFFER(stream, read)
#define BUFFER_written(stream) BUFFER(stream, write)

/* Reading the clock would cost more than such a call, which only copies. */
static bool fits(struct buffer buffer, size_t size)
{
    return buffer.next < buffer.end && size <= buffer.end - buffer.next;
}

/* Exact unless one call takes in a whole buffer. */
static uint64_t consumed(struct buffer before, struct buffer after)
{
    if (after.end == before.end && after.next >= before.next)
        return after.next - before.next;
    return (before.end - before.next) + (after.next - after.start);
}

#define UNPACK(...) __VA_ARGS__

#define WRAPPER(type, symbol, parameters)                        \
    PW_EXPORT type pw_wrap_##symbol parameters __asm__(#symbol); \
    PW_EXPORT type pw_wrap_##symbol parameters

#define NEXT(type, symbol, parameters) ((type(*) parameters)pw_io_next(PW_IO_##symbol))

#define BEGIN(name, is_sleep, is_timed)                                     \
    struct pw_io_call call = {#name, __builtin_return_address(0), is_sleep, \
                              (is_timed) ? pw_ticks() : 0}

/* The usual body. `after` may set the call's bytes from its result. */
#define MEASURE(type, name, is_sleep, applies, forward, after) \
    if (!pw_io_is_wanted() || !(applies))                      \
        return forward;                                        \
    BEGIN(name, is_sleep, true);                               \
    type result = forward;                                     \
    after;                                                     \
    pw_io_add(&call);                                          \
    return result

#define TRANSFER(symbol, name, parameters, arguments, way)                                         \
    WRAPPER(ssize_t, symbol, parameters)                                                           \
    {                                                                                              \
        MEASURE(ssize_t, name, false, pw_fd_is_file(fd),                                           \
                NEXT(ssize_t, symbol, parameters) arguments, call.bytes_##way = positive(result)); \
    }

#define UPKEEP(symbol, name, parameters, arguments, applies)                           \
    WRAPPER(int, symbol, parameters)                                                   \
    {                                                                                  \
        MEASURE(int, name, false, applies, NEXT(int, symbol, parameters) arguments, ); \
    }

#define SLEEP(symbol, type, parameters, arguments, applies)                               \
    WRAPPER(type, symbol, parameters)                                                     \
    {                                                                                     \
        MEASURE(type, symbol, true, applies, NEXT(type, symbol, parameters) arguments, ); \
    }

/* If the flags ask for no mode, this reads a word that the function then ignores. */
#define MODE_AFTER(last)                        \
    __extension__({                             \
        va_list rest;                           \
        va_start(rest, last);                   \
        unsigned mode = va_arg(rest, unsigned); \
        va_end(rest);                           \
        mode;                                   \
    })

/* Descriptors are followed inside MPI too, since the program may get the same numbers later. */
#define OPEN(symbol, name, type, parameters, arguments, new_fd) \
    WRAPPER(type, symbol, parameters)                           \
    {                                                           \
        bool is_wanted = pw_io_is_wanted();                     \
        BEGIN(name, false, is_wanted);                          \
        type result = NEXT(type, symbol, parameters) arguments; \
        pw_fd_note_opened(new_fd);                              \
        if (is_wanted)                                          \
            pw_io_add(&call);                                   \
        return result;                                          \
    }

/* Forgotten before, for a thread that gets the number at once, and after, for one that still uses
 * it. */
#define CLOSE(symbol, parameters, arguments, old_fd, counts)                           \
    WRAPPER(int, symbol, parameters)                                                   \
    {                                                                                  \
        int ending = old_fd;                                                           \
        bool is_wanted = (counts) && pw_io_is_wanted() && pw_fd_is_known_file(ending); \
        BEGIN(symbol, false, is_wanted);                                               \
        pw_fd_forget(ending);                                                          \
        int result = NEXT(int, symbol, parameters) arguments;                          \
        pw_fd_forget(ending);                                                          \
        if (is_wanted)                                                                 \
            pw_io_add(&call);                                                          \
        return result;                                                                 \
    }

#define STREAM(symbol, name, type, parameters, arguments, stream, way, size, moved) \
    WRAPPER(type, symbol, parameters)                                               \
    {                                                                               \
        if (!pw_io_is_wanted() || !is_file(stream))                                 \
            return NEXT(type, symbol, parameters) arguments;                        \
        size_t asked = size;                                                        \
        BEGIN(name, false, !fits(BUFFER_##way(stream), asked));                     \
        type result = NEXT(type, symbol, parameters) arguments;                     \
        call.bytes_##way = moved;                                                   \
        pw_io_add(&call);                                                           \
        return result;                                                              \
    }

/* `before` and `after` stand around the call, if it counts. */
#define FORMATTED(symbol, twin, name, parameters, arguments, applies, before, after)         \
    static inline                                                                            \
        __attribute__((always_inline)) int measure_##symbol(UNPACK parameters, va_list rest) \
    {                                                                                        \
        if (!pw_io_is_wanted() || !(applies))                                                \
            return NEXT(int, twin, (UNPACK parameters, va_list))(UNPACK arguments, rest);    \
        before;                                                                              \
        BEGIN(name, false, true);                                                            \
        int result = NEXT(int, twin, (UNPACK parameters, va_list))(UNPACK arguments, rest);  \
        after;                                                                               \
        pw_io_add(&call);                                                                    \
        return result;                                                                       \
    }                                                                                        \
    WRAPPER(int, twin, (UNPACK parameters, va_list rest))                                    \
    {                                                                                        \
        return measure_##symbol(UNPACK arguments, rest);                                     \
    }                                                                                        \
    WRAPPER(int, symbol, (UNPACK parameters, ...))                                           \
    {                                                                                        \
        va_list rest;                                                                        \
        va_start(rest, format);                                                              \
        int result = measure_##symbol(UNPACK arguments, rest);                               \
        va_end(rest);                                                                        \
        return result;                                                                       \
    }

#define PRINT(symbol, twin, name, parameters, arguments, applies)   \
    FORMATTED(symbol, twin, name, parameters, arguments, applies, , \
              call.bytes_written = positive(result))

#define SCAN(symbol, twin, name, parameters, arguments, stream)           \
    FORMATTED(symbol, twin, name, parameters, arguments, is_file(stream), \
              struct buffer before = BUFFER_read(stream),                 \
              call.bytes_read = consumed(before, BUFFER_read(stream)))

#include "preload/io/functions.def"
