#include "preload/sites/modules.h"

#include "preload/interposer.h"
#include "preload/loader/objects.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* By row of the page: another library may come to lie where one was. */
static struct {
    uintptr_t base;
    uint64_t path_hash;
} known[PW_MAX_SITE_MODULES];

static void find_build_id(const char *notes, size_t size, size_t padding,
                          struct pw_page_module *module)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t id_at = (at + sizeof *note + note->n_namesz + padding) & ~padding;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && note->n_descsz > 1 &&
            note->n_descsz <= sizeof module->id && id_at + note->n_descsz <= size &&
            memcmp(note + 1, "GNU", 4) == 0) {
            module->id_size = note->n_descsz;
            memcpy(module->id, notes + id_at, note->n_descsz);
            return;
        }
        at = (id_at + note->n_descsz + padding) & ~padding;
    }
}

static void describe(const struct pw_object *object, struct pw_page_module *module)
{
    for (size_t i = 0; i < object->segment_count && !module->id_size; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        const char *start = (const char *)(object->base + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && pw_object_contains(object, start))
            find_build_id(start, segment->p_memsz, segment->p_align == 8 ? 7 : 3, module);
    }
    char resolved[PATH_MAX];
    const char *path = realpath(*object->path ? object->path : "/proc/self/exe", resolved);
    snprintf(module->path, sizeof module->path, "%.*s", (int)sizeof module->path - 1,
             path            ? path
             : *object->path ? object->path
                             : "[program]");
}

bool pw_locate_code(const void *address, uint16_t *module, uint64_t *offset)
{
    struct pw_page_sites *page = &pw_page->sites;
    struct pw_object object;
    if (pw_object_at(address, &object) < 0)
        return false;
    uint64_t path_hash = object.name_hashes[1];
    uint32_t row = 1;
    pthread_mutex_lock(&lock);
    uint32_t count = page->module_count;
    while (row < count && (known[row].base != object.base || known[row].path_hash != path_hash))
        row++;
    if (row >= count && row < PW_MAX_SITE_MODULES) {
        known[row].base = object.base;
        known[row].path_hash = path_hash;
        describe(&object, &page->modules[row]);
        page->module_count = row + 1;
    }
    pthread_mutex_unlock(&lock);
    if (row == PW_MAX_SITE_MODULES)
        return false;
    *module = (uint16_t)row;
    *offset = (uintptr_t)address - object.base;
    return true;
}
