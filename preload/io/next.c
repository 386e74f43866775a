#include "preload/io/next.h"

#include <dlfcn.h>
#include <errno.h>

void *_Atomic pw_io_functions[PW_IO_FUNCTION_COUNT];

enum { LONGEST_SYMBOL = 23 };

static const char symbols[PW_IO_FUNCTION_COUNT][LONGEST_SYMBOL + 1] = {
#define PW_SYMBOL(symbol) #symbol,
#include "preload/io/symbols.def"
};

/* A newer musl has only the plain names, which take the same arguments. */
static void *without_64(const char *symbol)
{
    char plain[LONGEST_SYMBOL + 1];
    size_t length = strlen(symbol) - 2;
    if (strcmp(symbol + length, "64") != 0)
        return NULL;
    memcpy(plain, symbol, length);
    plain[length] = '\0';
    return dlsym(RTLD_NEXT, plain);
}

PW_COLD void *pw_io_look_up(enum pw_io_function function)
{
    int saved = errno;
    void *found = dlsym(RTLD_NEXT, symbols[function]);
    if (!found) {
        found = without_64(symbols[function]);
        dlerror(); /* the application must not find our failure there */
    }
    pw_io_functions[function] = found;
    errno = saved;
    return found;
}

__attribute__((constructor)) static void look_up_all(void)
{
    for (int function = 0; function < PW_IO_FUNCTION_COUNT; function++)
        pw_io_next(function);
}
