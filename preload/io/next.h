/* next.h - the functions that the wrappers for files and sleep stand in for.
 *
 * All are looked up at the start, since dlsym is not safe in a signal handler. */
#pragma once

#include "preload/interposer.h"

enum pw_io_function {
#define PW_SYMBOL(symbol) PW_IO_##symbol,
#include "preload/io/symbols.def"
    PW_IO_FUNCTION_COUNT
};

extern void *_Atomic pw_io_functions[PW_IO_FUNCTION_COUNT] __attribute__((visibility("hidden")));

/* For another library's constructor, which runs before ours. */
void *pw_io_look_up(enum pw_io_function function);

static inline void *pw_io_next(enum pw_io_function function)
{
    void *found = atomic_load_explicit(&pw_io_functions[function], memory_order_relaxed);
    return PW_LIKELY(found) ? found : pw_io_look_up(function);
}
