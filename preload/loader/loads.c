#include "preload/loader/loads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Objects are named by their segments. The root is the one that dlopen was asked for. */
struct known {
    const void *object, *root;
    bool is_deep;
};

/* The loader is never called under this lock, since it calls us under its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known *known;
static size_t known_count;
static _Atomic unsigned long long loads_seen, unloads_seen;
static _Atomic size_t first_count; /* the program and what it needs, which stay for good */
static const struct pw_objects *_Atomic first_objects;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

/* Both lists are in the order of loading, so the search starts at *place, behind the last hit. */
static struct known look_up(const struct pw_object *object, size_t *place)
{
    for (size_t i = *place; i < known_count; i++)
        if (known[i].object == object->segments) {
            *place = i + 1;
            return known[i];
        }
    return (struct known){0};
}

/* Objects are appended, so those from here on may be new though they lie where a known one did.
 * That takes a dlopen that we were not told of, as after UCX has rebound it. */
static size_t first_doubtful(const struct pw_objects *objects)
{
    size_t fresh = objects->unloads == unloads_seen ? 0 : objects->loads - loads_seen;
    return fresh < objects->count - first_count ? objects->count - fresh : first_count;
}

/* Fills in what was known of each object, and an empty row for a new one. */
static void carry_over(const struct pw_objects *objects, bool takes_new, struct known *before,
                       struct known *after)
{
    size_t end = takes_new ? first_doubtful(objects) : objects->count, place = 0;
    bool has_all = true;
    for (size_t i = 0; i < objects->count; i++) {
        if (i < end)
            before[i] = after[i] = look_up(&objects->list[i], &place);
        if (takes_new)
            after[i].object = objects->list[i].segments;
        has_all &= after[i].object != NULL;
    }
    if (has_all) {
        loads_seen = objects->loads;
        unloads_seen = objects->unloads;
    }
}

/* Forgets those that have gone, and returns what was known of the others. NULL if another thread
 * has come with a later list. */
static struct known *compare_with_known(const struct pw_objects *objects, bool takes_new)
{
    struct known *before = calloc(objects->count, sizeof *before);
    struct known *after = calloc(objects->count, sizeof *after), *outdated = after;
    take_lock();
    bool is_current = before && after && objects->loads >= loads_seen;
    if (is_current) {
        carry_over(objects, takes_new, before, after);
        outdated = known;
        known = after;
        known_count = objects->count;
    }
    release_lock();
    free(outdated);
    if (is_current)
        return before;
    free(before);
    return NULL;
}

static void remember(const struct known *row)
{
    take_lock();
    for (size_t i = 0; i < known_count; i++)
        if (known[i].object == row->object)
            known[i] = *row;
    release_lock();
}

static bool is_settled(const struct pw_objects *objects)
{
    Dl_info unused;
    dladdr((void *)is_settled, &unused); /* takes the loader's lock */
    return pw_count_loads().unloads == objects->unloads;
}

/* The first new object is a root, and has brought those new ones that it needs. */
static void visit_groups(struct pw_objects *objects, struct known *rows, bool is_deep,
                         void (*visit)(const struct pw_object *, const struct pw_load *))
{
    for (size_t root = 0; root < objects->count; root++) {
        struct pw_scope *scope =
            rows[root].object ? NULL : pw_scope_of(objects, &objects->list[root]);
        for (size_t i = 0; scope && i < scope->count; i++) {
            struct known *row = &rows[scope->list[i] - objects->list];
            if (row->object)
                continue;
            *row = (struct known){scope->list[i]->segments, objects->list[root].segments, is_deep};
            remember(row);
            visit(scope->list[i], &(struct pw_load){scope, is_deep});
        }
        free(scope);
    }
}

/* Under the loader's lock no object can go, so each can wait to be completed until it is needed. */
static struct pw_objects *list_under_loaders_lock(void)
{
    const struct pw_objects *first = first_objects;
    struct pw_objects *objects = first ? pw_objects_locate() : pw_objects_list();
    for (size_t i = 0; first && objects && i < first->count && i < objects->count; i++)
        if (objects->list[i].segments == first->list[i].segments)
            objects->list[i] = first->list[i];
    return objects;
}

void pw_loads_visit_new(bool is_deep, bool has_loaders_lock,
                        void (*visit)(const struct pw_object *, const struct pw_load *))
{
    if (first_count && pw_count_loads().loads == loads_seen)
        return;
    struct pw_objects *objects = has_loaders_lock ? list_under_loaders_lock() : pw_objects_list();
    struct known *rows = objects && (has_loaders_lock || is_settled(objects))
                             ? compare_with_known(objects, true)
                             : NULL;
    if (rows && !first_count) {
        first_count = objects->count;
        for (size_t i = 0; i < objects->count; i++)
            visit(&objects->list[i], &(struct pw_load){0});
        first_objects = objects;
    } else if (rows) {
        visit_groups(objects, rows, is_deep, visit);
    }
    free(rows);
    if (objects != first_objects)
        free(objects);
}

void pw_loads_forget_unloaded(void)
{
    if (pw_count_loads().unloads == unloads_seen)
        return;
    struct pw_objects *objects = pw_objects_locate();
    if (objects)
        free(compare_with_known(objects, false));
    free(objects);
}

void *pw_with_load_at(const void *address, void *(*find)(const struct pw_load *, void *context),
                      void *context)
{
    struct pw_object holder;
    struct known row = {0};
    if (pw_object_at(address, &holder) >= 0) {
        take_lock();
        row = look_up(&holder, &(size_t){0});
        release_lock();
    }
    struct pw_objects *objects = row.root ? pw_objects_list() : NULL;
    struct pw_object *root = &holder; /* it stands in for a root that has been closed */
    for (size_t i = 0; objects && i < objects->count; i++)
        if (objects->list[i].segments == row.root ||
            (objects->list[i].segments == row.object && root == &holder))
            root = &objects->list[i];
    struct pw_scope *scope = root == &holder ? NULL : pw_scope_of(objects, root);
    void *found = find(&(struct pw_load){scope, row.is_deep}, context);
    free(scope);
    free(objects);
    return found;
}

void pw_keep_loaded(const void *address)
{
    struct pw_object object;
    int place = pw_object_at(address, &object);
    if (first_count && place >= (int)first_count)
        dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
}
