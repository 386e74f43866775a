/* objects.h - the program and its libraries, read as the loader has left them in memory.
 *
 * Nothing here asks the loader to open anything, which could run constructors before their turn.
 * An object may be used only while it cannot be unloaded. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct pw_object {
    uintptr_t base;
    const ElfW(Phdr) *segments; /* also tells one object from another */
    size_t segment_count;
    const char *path;
    bool is_complete; /* else it has none of the rest yet */
    const ElfW(Dyn) *dynamic;
    const ElfW(Sym) *symbols;
    const char *names;
    const uint32_t *gnu_hash, *sysv_hash;
    uint64_t name_hashes[3]; /* of the names by which others may need it */
};

/* In the order of loading, the program first. */
struct pw_objects {
    unsigned long long loads, unloads; /* so far */
    size_t count;
    struct pw_object list[];
};

/* An object and all that it needs, in the order in which the loader searches them. */
struct pw_scope {
    size_t count;
    const struct pw_object *list[];
};

/* A word that the loader fills with the address of a named function. */
struct pw_reference {
    const char *name;
    void **slot;
    bool is_weak;
    bool is_lazy;        /* it is still to be filled, at the first call */
    bool is_only_called; /* the program cannot see its value */
};

/* The caller frees both. NULL without memory. */
struct pw_objects *pw_objects_list(void);
/* The same, but quicker, with only the base, the segments and the path of each. */
struct pw_objects *pw_objects_locate(void);
/* Completes those that it looks at, which may be any. */
struct pw_scope *pw_scope_of(struct pw_objects *objects, struct pw_object *root);

struct pw_load_counts {
    unsigned long long loads, unloads;
} pw_count_loads(void);

/* Returns its place in the order of loading, or -1. */
int pw_object_at(const void *address, struct pw_object *object);
bool pw_object_contains(const struct pw_object *object, const void *address);

/* Whether it lies in the interposer. */
bool pw_is_ours(const void *address);

/* A function that is defined there, or NULL. The last two pass over the interposer. */
void *pw_object_find(const struct pw_object *object, const char *name);
void *pw_scope_find(const struct pw_scope *scope, const char *name);
void *pw_find_behind_us(const char *name);

/* Visits the references whose names is_wanted accepts. */
void pw_object_visit(const struct pw_object *object, bool (*is_wanted)(const char *name),
                     void (*visit)(const struct pw_reference *, void *context), void *context);

/* Also where the loader has made the slot read-only. */
void pw_object_rebind(const struct pw_object *object, void **slot, void *function);
