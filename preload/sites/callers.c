#include "preload/sites/callers.h"

#include "preload/loader/objects.h"
#include "preload/loader/sections.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OWN_FRAMES = 16, GO_ON = 0, STOP = 5 };

struct unwinding {
    uintptr_t (*address_of)(void *frame), (*stack_of)(void *frame);
    struct pw_origin inner, outer;
    bool is_next;
    int frames;
};

/* The functions of bindings that one file holds: the compiler copies them into their users. */
struct bindings {
    struct bindings *next;
    uintptr_t base;
    uint64_t path_hash;
    size_t count;
    struct extent {
        uintptr_t start, size;
    } each[];
};

static bool is_binding(const ElfW(Sym) *symbol, struct pw_file_part names)
{
    static const char *const prefixes[] = {"_ZN3MPI", "_ZNK3MPI", "_ZN5boost3mpi",
                                           "_ZNK5boost3mpi"};
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_size == 0 ||
        symbol->st_name >= names.size)
        return false;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strlen(prefixes[i]) < names.size - symbol->st_name &&
            memcmp(names.bytes + symbol->st_name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* NULL without memory. */
static struct bindings *list_bindings(struct pw_file_part file)
{
    struct pw_file_part table = pw_section_named(file, ".symtab"),
                        names = pw_section_named(file, ".strtab");
    if (table.size == 0 || names.size == 0) {
        table = pw_section_named(file, ".dynsym");
        names = pw_section_named(file, ".dynstr");
    }
    const ElfW(Sym) *symbols = (const void *)table.bytes;
    size_t count = table.size / sizeof *symbols;
    struct bindings *found = calloc(1, sizeof *found + count * sizeof *found->each);
    for (size_t i = 0; found && i < count; i++)
        if (is_binding(&symbols[i], names))
            found->each[found->count++] = (struct extent){symbols[i].st_value, symbols[i].st_size};
    struct bindings *smaller =
        found ? realloc(found, sizeof *found + found->count * sizeof *found->each) : NULL;
    return smaller ? smaller : found;
}

static const struct bindings *bindings_of(const struct pw_object *object)
{
    static struct bindings *_Atomic known;
    for (const struct bindings *one = known; one; one = one->next)
        if (one->base == object->base && one->path_hash == object->name_hashes[1])
            return one;
    struct pw_file_part file = pw_map_file(*object->path ? object->path : "/proc/self/exe");
    struct bindings *fresh = list_bindings(file);
    pw_unmap_file(file);
    if (!fresh)
        return NULL;
    *fresh = (struct bindings){known, object->base, object->name_hashes[1], fresh->count};
    while (!atomic_compare_exchange_weak(&known, &fresh->next, fresh))
        continue;
    return fresh;
}

/* No file is read for a program that has not loaded the library of either binding. */
static bool is_in_binding(const struct pw_object *object, uintptr_t address)
{
    bool is_possible = pw_find_behind_us("_ZNK3MPI4Comm8Get_rankEv") ||
                       pw_find_behind_us("_ZN5boost3mpi12communicatorC1Ev");
    const struct bindings *bindings = is_possible ? bindings_of(object) : NULL;
    for (size_t i = 0; bindings && i < bindings->count; i++)
        if (address - object->base - bindings->each[i].start < bindings->each[i].size)
            return true;
    return false;
}

static bool is_fortran_layer(const struct pw_object *object)
{
    return pw_object_find(object, "pmpi_init_") || pw_object_find(object, "pmpi_init_f08_");
}

static bool is_tool(const struct pw_object *object)
{
    return pw_object_find(object, "MPI_Barrier") && !pw_object_find(object, "PMPI_Barrier");
}

static bool is_layer(const char *address)
{
    struct pw_object object;
    int place = pw_object_at(address, &object);
    return (place > 0 && (is_fortran_layer(&object) || is_tool(&object))) ||
           (place >= 0 && is_in_binding(&object, (uintptr_t)address));
}

/* A frame comes with the address at which it goes on, and its stack pointer there. */
static int visit(void *frame, void *context)
{
    struct unwinding *unwinding = context;
    struct pw_origin origin = {(void *)unwinding->address_of(frame),
                               (void *)unwinding->stack_of(frame)};
    if (unwinding->is_next) {
        unwinding->outer = origin;
        return STOP;
    }
    unwinding->is_next =
        origin.address == unwinding->inner.address && origin.stack == unwinding->inner.stack;
    return ++unwinding->frames < MOST_OWN_FRAMES ? GO_ON : STOP;
}

static void unwind(struct unwinding *unwinding)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_LAZY); /* as glibc's backtrace does */
    int (*walk)(int (*)(void *, void *), void *) =
        library ? dlsym(library, "_Unwind_Backtrace") : NULL;
    if (walk && (unwinding->address_of = dlsym(library, "_Unwind_GetIP")) &&
        (unwinding->stack_of = dlsym(library, "_Unwind_GetCFA")))
        walk(visit, unwinding);
    else
        dlerror(); /* the application must not find our failure there */
}

struct pw_layer pw_layer_at(struct pw_origin origin)
{
    if (!is_layer((const char *)origin.address - 1))
        return (struct pw_layer){0};
    struct unwinding unwinding = {.inner = origin};
    unwind(&unwinding);
    const void *const *stack = origin.stack;
    size_t size = ((uintptr_t)unwinding.outer.stack - (uintptr_t)stack) / sizeof *stack;
    for (size_t at = unwinding.outer.address && size <= USHRT_MAX ? size : 0; at-- > 0;)
        if (stack[at] == unwinding.outer.address)
            return (struct pw_layer){(unsigned short)at, (unsigned short)size};
    return (struct pw_layer){0};
}
