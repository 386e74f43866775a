#include "recorder/stacks/mappings.h"

#include "format/record/module_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_PROCESSES = 16384, MAX_AREAS = 8192, MAX_SEGMENTS = 16384 };

struct code {
    struct pw_segment segment; /* first, since only this is handed out */
    struct pw_unwind_table *table;
};

struct area {
    struct pw_mapping mapping;
    const struct pw_segment *segment; /* NULL until it is first needed */
};

struct process {
    GArray *areas; /* in order, and apart */
    bool is_whole; /* else it has had mappings that we did not hear of */
};

struct pw_mappings {
    GHashTable *processes; /* by pid */
    GHashTable *segments;  /* struct code, by a text that names the part of the file */
};

static void destroy_process(void *object)
{
    struct process *process = object;
    g_array_unref(process->areas);
    g_free(process);
}

struct pw_mappings *pw_mappings_create(void)
{
    struct pw_mappings *mappings = g_new(struct pw_mappings, 1);
    mappings->processes = g_hash_table_new_full(NULL, NULL, NULL, destroy_process);
    mappings->segments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return mappings;
}

static struct process *process_of(struct pw_mappings *mappings, pid_t pid)
{
    struct process *process = g_hash_table_lookup(mappings->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    process = g_new0(struct process, 1);
    process->areas = PW_ARRAY_OF(struct area);
    g_hash_table_insert(mappings->processes, GINT_TO_POINTER(pid), process);
    return process;
}

/* The first area that ends beyond the address. */
static guint position_of(const GArray *areas, uint64_t address)
{
    guint low = 0;
    for (guint high = areas->len; low < high;) {
        guint middle = (low + high) / 2;
        const struct pw_mapping *mapping = &PW_ROW(struct area, areas, middle)->mapping;
        if (mapping->start + mapping->length <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert_part(GArray *areas, guint at, struct pw_mapping whole, uint64_t start,
                        uint64_t end)
{
    if (start < end && areas->len < MAX_AREAS)
        g_array_insert_vals(
            areas, at,
            &(struct area){{start, end - start, whole.file_offset + start - whole.start,
                            whole.inode, whole.path}},
            1);
}

/* The kernel does not tell of munmap, so a library stays until another takes its place. */
static void overlay(GArray *areas, struct pw_mapping mapping)
{
    uint64_t end = mapping.start + mapping.length;
    guint at = position_of(areas, mapping.start);
    while (at < areas->len && PW_ROW(struct area, areas, at)->mapping.start < end) {
        struct pw_mapping old = PW_ROW(struct area, areas, at)->mapping;
        g_array_remove_index(areas, at);
        insert_part(areas, at, old, end, old.start + old.length);
        insert_part(areas, at, old, old.start, mapping.start);
        at = position_of(areas, mapping.start);
    }
    insert_part(areas, at, mapping, mapping.start, end);
}

void pw_mappings_add(struct pw_mappings *mappings, pid_t pid, struct pw_mapping mapping)
{
    overlay(process_of(mappings, pid)->areas, mapping);
}

void pw_mappings_fork(struct pw_mappings *mappings, pid_t parent, pid_t child)
{
    pw_mappings_forget(mappings,
                       g_hash_table_size(mappings->processes) < MAX_PROCESSES ? child : 0);
    const struct process *original = process_of(mappings, parent);
    struct process *copy = process_of(mappings, child);
    g_array_append_vals(copy->areas, original->areas->data, original->areas->len);
    copy->is_whole = original->is_whole;
}

void pw_mappings_forget(struct pw_mappings *mappings, pid_t pid)
{
    if (pid)
        g_hash_table_remove(mappings->processes, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove_all(mappings->processes);
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void add_line(GArray *areas, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 6);
    if (g_strv_length(words) < 6 || !strchr(words[1], 'x'))
        return;
    char *dash;
    uint64_t start = strtoull(words[0], &dash, 16), end = strtoull(dash + 1, NULL, 16);
    guint at = position_of(areas, start);
    /* What the kernel has told of was there at the sample's time, and this may have come since. */
    if (at == areas->len || PW_ROW(struct area, areas, at)->mapping.start >= end)
        overlay(areas, (struct pw_mapping){start, end - start, strtoull(words[2], NULL, 16),
                                           strtoull(words[4], NULL, 10),
                                           g_intern_string(g_strchug(words[5]))});
}

static void read_maps(struct process *process, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    for (char **line = lines; *line; line++)
        add_line(process->areas, *line);
    process->is_whole = true;
}

/* The path may lead to another file by now, or in our view of the mounts. An overlay file system
 * may set high bits in the inode's number. */
static int open_mapped_file(const struct pw_mapping *mapping, pid_t pid)
{
    g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", pid, mapping->path);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    const char *paths[] = {mapping->path, in_its_root, program};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct stat status;
        if (stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) &&
            (uint32_t)status.st_ino == (uint32_t)mapping->inode)
            return open(paths[i], O_RDONLY | O_CLOEXEC);
    }
    return -1;
}

static struct code describe_file(const struct pw_mapping *mapping, pid_t pid)
{
    struct code code = {{mapping->path, "", (int64_t)(mapping->file_offset % (INT64_MAX / 2)), 0,
                         (int32_t)MIN(mapping->length, INT32_MAX)}};
    int fd = open_mapped_file(mapping, pid);
    if (fd < 0)
        return code;
    int64_t offset = pw_file_code_offset(fd, mapping->file_offset, mapping->length);
    if (offset >= 0) {
        code.segment.identity = pw_file_identity(fd);
        code.segment.offset = offset;
        code.table = pw_unwind_table_of_file(fd);
    }
    close(fd);
    return code;
}

static struct code describe_memory(const char *name)
{
    return (struct code){{name, ""},
                         strcmp(name, "[vdso]") == 0 ? pw_unwind_table_of_vdso() : NULL};
}

/* Code that is no file's, such as [vdso] or what a JIT compiler has made, is not told apart. */
static const struct pw_segment *segment_of(struct pw_mappings *mappings,
                                           const struct pw_mapping *mapping, pid_t pid)
{
    bool is_file = mapping->inode != 0;
    const char *name = *mapping->path == '[' ? mapping->path : "[anonymous]";
    g_autofree char *key =
        is_file ? g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %s", mapping->inode,
                                  mapping->file_offset, mapping->length, mapping->path)
                : g_strdup(name);
    struct code *code = g_hash_table_lookup(mappings->segments, key);
    if (!code && g_hash_table_size(mappings->segments) < MAX_SEGMENTS) {
        code = g_new(struct code, 1);
        *code = is_file ? describe_file(mapping, pid) : describe_memory(name);
        g_hash_table_insert(mappings->segments, g_steal_pointer(&key), code);
    }
    return code ? &code->segment : NULL;
}

static struct area *area_at(const struct process *process, uint64_t ip)
{
    guint at = position_of(process->areas, ip);
    struct area *area = at < process->areas->len ? PW_ROW(struct area, process->areas, at) : NULL;
    return area && area->mapping.start <= ip ? area : NULL;
}

struct pw_code_place pw_mappings_find(struct pw_mappings *mappings, pid_t pid, uint64_t ip)
{
    struct process *process = process_of(mappings, pid);
    struct area *area = area_at(process, ip);
    if (!area && !process->is_whole) {
        read_maps(process, pid);
        area = area_at(process, ip);
    }
    if (!area)
        return (struct pw_code_place){0};
    if (!area->segment)
        area->segment = segment_of(mappings, &area->mapping, pid);
    return (struct pw_code_place){area->segment, (int32_t)MIN(ip - area->mapping.start, INT32_MAX)};
}

const struct pw_unwind_rule *pw_mappings_rule(struct pw_code_place place)
{
    const struct code *code = (const void *)place.segment;
    return pw_unwind_rule_at(code->table, (uint64_t)(code->segment.offset + place.distance));
}
