#include "preload/loader/objects.h"

#include "common/hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker puts these at the two ends of this library. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern const char _end[] __attribute__((visibility("hidden")));

bool pw_is_ours(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

static const ElfW(Phdr) *segment_at(const struct pw_object *object, uint32_t type,
                                    const void *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == type &&
            (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool pw_object_contains(const struct pw_object *object, const void *address)
{
    return segment_at(object, PT_LOAD, address);
}

static uintptr_t dynamic_value(const struct pw_object *object, int64_t tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc mostly adds the base to these entries, and musl does not. */
static const void *as_pointer(const struct pw_object *object, uintptr_t value)
{
    return (const void *)(value && value < object->base ? value + object->base : value);
}

static const void *dynamic_pointer(const struct pw_object *object, int64_t tag)
{
    return as_pointer(object, dynamic_value(object, tag));
}

/* Open MPI loads some sixty plugins, and each has many objects looked at. So a word at a time. */
static uint64_t hash_name(const char *name)
{
    size_t length = strlen(name), at = 0;
    uint64_t hash = length;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, name + at, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return pw_hash_text(hash, name + at);
}

/* Returns where its soname is among its names, or 0. */
static uintptr_t find_tables(struct pw_object *object)
{
    uintptr_t soname_at = 0;
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_DYNAMIC)
            object->dynamic = (const void *)(object->base + object->segments[i].p_vaddr);
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED) /* these are the most */
            continue;
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = as_pointer(object, entry->d_un.d_val);
        else if (entry->d_tag == DT_STRTAB)
            object->names = as_pointer(object, entry->d_un.d_val);
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = as_pointer(object, entry->d_un.d_val);
        else if (entry->d_tag == DT_HASH)
            object->sysv_hash = as_pointer(object, entry->d_un.d_val);
        else if (entry->d_tag == DT_SONAME)
            soname_at = entry->d_un.d_val;
    }
    return soname_at;
}

static struct pw_object locate(const struct dl_phdr_info *info)
{
    return (struct pw_object){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum,
                              info->dlpi_name ? info->dlpi_name : ""};
}

/* Completes one that has only been located. */
static struct pw_object *complete(struct pw_object *object)
{
    if (object->is_complete)
        return object;
    object->is_complete = true;
    uintptr_t soname_at = find_tables(object);
    const char *slash = strrchr(object->path, '/');
    const char *names[] = {soname_at ? object->names + soname_at : "", object->path,
                           slash ? slash + 1 : ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        object->name_hashes[i] = hash_name(names[i]);
    return object;
}

static struct pw_object describe(const struct dl_phdr_info *info)
{
    struct pw_object object = locate(info);
    return *complete(&object);
}

struct listing {
    struct pw_object (*learn)(const struct dl_phdr_info *info);
    size_t room, count;
    struct pw_objects *objects;
};

static int add_to_list(struct dl_phdr_info *info, size_t size, void *context)
{
    struct listing *listing = context;
    (void)size;
    if (listing->count++ < listing->room) {
        listing->objects->loads = info->dlpi_adds;
        listing->objects->unloads = info->dlpi_subs;
        listing->objects->list[listing->count - 1] = listing->learn(info);
    }
    return 0;
}

/* The first round only counts, since malloc must not be called under the loader's lock. */
static struct pw_objects *list_objects(struct pw_object (*learn)(const struct dl_phdr_info *))
{
    struct listing listing = {learn};
    while (dl_iterate_phdr(add_to_list, &listing), listing.count > listing.room) {
        free(listing.objects);
        size_t size = sizeof *listing.objects + listing.count * sizeof *listing.objects->list;
        listing = (struct listing){learn, listing.count, 0, malloc(size)};
        if (!listing.objects)
            return NULL;
    }
    if (listing.objects)
        listing.objects->count = listing.count;
    return listing.objects;
}

struct pw_objects *pw_objects_list(void)
{
    return list_objects(describe);
}

struct pw_objects *pw_objects_locate(void)
{
    return list_objects(locate);
}

static int copy_counts(struct dl_phdr_info *info, size_t size, void *counts)
{
    (void)size;
    *(struct pw_load_counts *)counts = (struct pw_load_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct pw_load_counts pw_count_loads(void)
{
    struct pw_load_counts counts = {0};
    dl_iterate_phdr(copy_counts, &counts);
    return counts;
}

struct search {
    const void *wanted;
    void *result;
    int passed;
};

static int match_address(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    struct pw_object object = locate(info);
    (void)size;
    search->passed++;
    if (!pw_object_contains(&object, search->wanted))
        return 0;
    *(struct pw_object *)search->result = describe(info);
    return 1;
}

int pw_object_at(const void *address, struct pw_object *object)
{
    struct search search = {address, object};
    return dl_iterate_phdr(match_address, &search) ? search.passed - 1 : -1;
}

static const struct pw_object *object_named(struct pw_objects *objects, const char *name)
{
    uint64_t hash = hash_name(name);
    for (size_t kind = 0; kind < sizeof objects->list->name_hashes / sizeof hash; kind++)
        for (size_t i = 0; i < objects->count; i++)
            if (complete(&objects->list[i])->name_hashes[kind] == hash)
                return &objects->list[i];
    return NULL;
}

static const struct pw_object *needed_object(struct pw_objects *objects, const char *name)
{
    const struct pw_object *found = object_named(objects, name);
    const char *slash = strrchr(name, '/'); /* as in $ORIGIN/libmpi.so */
    return !found && slash ? object_named(objects, slash + 1) : found;
}

static void add_to_scope(struct pw_scope *scope, const struct pw_object *object)
{
    for (size_t i = 0; i < scope->count; i++)
        if (scope->list[i] == object)
            return;
    if (object)
        scope->list[scope->count++] = object;
}

struct pw_scope *pw_scope_of(struct pw_objects *objects, struct pw_object *root)
{
    struct pw_scope *scope = calloc(1, sizeof *scope + objects->count * sizeof(void *));
    if (!scope)
        return NULL;
    add_to_scope(scope, complete(root));
    for (size_t i = 0; i < scope->count; i++) {
        const struct pw_object *object = scope->list[i];
        for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_NEEDED)
                add_to_scope(scope, needed_object(objects, object->names + entry->d_un.d_val));
    }
    return scope;
}

static void *definition(const struct pw_object *object, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &object->symbols[index];
    int type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || strcmp(object->names + symbol->st_name, name) != 0)
        return NULL;
    void *address = (void *)(object->base + symbol->st_value);
#ifdef __x86_64__ /* elsewhere a resolver has arguments that only the loader knows */
    if (type == STT_GNU_IFUNC)
        return ((void *(*)(void))address)();
#endif
    return type == STT_FUNC || type == STT_NOTYPE ? address : NULL;
}

/* The header: buckets, the first hashed symbol, 64-bit words of the Bloom filter, and its shift. */
static void *find_by_gnu_hash(const struct pw_object *object, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *header = object->gnu_hash;
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2], *chain = buckets + header[0];
    for (uint32_t index = header[0] ? buckets[hash % header[0]] : 0; index; index++) {
        uint32_t link = chain[index - header[1]];
        void *found = (link | 1) == (hash | 1) ? definition(object, index, name) : NULL;
        if (found || link & 1)
            return found;
    }
    return NULL;
}

static void *find_by_sysv_hash(const struct pw_object *object, const char *name)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = object->sysv_hash[0];
    const uint32_t *buckets = object->sysv_hash + 2, *chain = buckets + bucket_count;
    void *found = NULL;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found;
         index = chain[index])
        found = definition(object, index, name);
    return found;
}

void *pw_object_find(const struct pw_object *object, const char *name)
{
    if (object->gnu_hash)
        return find_by_gnu_hash(object, name);
    return object->sysv_hash ? find_by_sysv_hash(object, name) : NULL;
}

void *pw_scope_find(const struct pw_scope *scope, const char *name)
{
    for (size_t i = 0; scope && i < scope->count; i++) {
        void *found = pw_object_find(scope->list[i], name);
        if (found && !pw_is_ours(found))
            return found;
    }
    return NULL;
}

static int match_name(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    struct pw_object object = locate(info);
    (void)size;
    find_tables(&object);
    if (search->passed)
        search->result = pw_object_find(&object, search->wanted);
    search->passed |= pw_is_ours(object.dynamic);
    return search->result != NULL;
}

void *pw_find_behind_us(const char *name)
{
    struct search search = {name};
    dl_iterate_phdr(match_name, &search);
    return search.result;
}

/* Until its first call, a lazy slot points into the object's own PLT. */
static bool is_unfilled(const struct pw_object *object, const struct pw_reference *reference)
{
    return pw_object_contains(object, *reference->slot) &&
           *reference->slot != pw_object_find(object, reference->name);
}

void pw_object_visit(const struct pw_object *object, bool (*is_wanted)(const char *name),
                     void (*visit)(const struct pw_reference *, void *context), void *context)
{
    for (int is_plt = 0; is_plt < 2 && object->symbols && object->names; is_plt++) {
        const ElfW(Rela) *entries = dynamic_pointer(object, is_plt ? DT_JMPREL : DT_RELA);
        size_t count = dynamic_value(object, is_plt ? DT_PLTRELSZ : DT_RELASZ) / sizeof *entries;
        /* The relative relocations come first, have no names, and are by far the most. */
        size_t first = is_plt ? 0 : dynamic_value(object, DT_RELACOUNT);
        for (size_t i = first; entries && i < count; i++) {
            const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(entries[i].r_info)];
            struct pw_reference reference = {object->names + symbol->st_name,
                                             (void **)(object->base + entries[i].r_offset),
                                             ELF64_ST_BIND(symbol->st_info) == STB_WEAK};
            if (!is_wanted(reference.name) || entries[i].r_offset % sizeof(void *))
                continue;
            reference.is_lazy = is_plt && is_unfilled(object, &reference);
            reference.is_only_called = is_plt;
            visit(&reference, context);
        }
    }
}

void pw_object_rebind(const struct pw_object *object, void **slot, void *function)
{
    const ElfW(Phdr) *home = segment_at(object, PT_LOAD, slot);
    if (*slot == function || !home || !(home->p_flags & PF_W))
        return;
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)slot & -page_size);
    const ElfW(Phdr) *relro = segment_at(object, PT_GNU_RELRO, slot);
    bool is_sealed =
        relro && (uintptr_t)page + page_size <= object->base + relro->p_vaddr + relro->p_memsz;
    if (is_sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE) < 0)
        return;
    *slot = function;
    if (is_sealed)
        mprotect(page, page_size, PROT_READ);
}
