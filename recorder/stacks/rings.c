#include "recorder/stacks/rings.h"

#include "recorder/ranks/processes.h"
#include "recorder/stacks/perf_sample.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A user may lock 516 kB for each CPU, and beyond that what ulimit -l allows. */
enum { LEAST_RING_BYTES = 256 << 10, MOST_RING_BYTES = 2 << 20, ALL_RINGS_BYTES = 32 << 20 };
enum { FAST_RING_BYTES = 512 << 10, FAST_HZ = 2000 };
enum { SPARE_DESCRIPTORS = 256 }; /* for the rest of the recorder's work */

struct ring {
    int cpu, fd;
    struct perf_event_mmap_page *control;
    const guint8 *data;
    uint64_t read_to;
};

/* Ends every record but a sample. */
struct trailer {
    uint32_t pid, tid;
    uint64_t ns, id;
};

struct watch {
    void *owner;
    const struct pw_sample_event *event;
};

struct pw_rings {
    size_t ring_bytes;
    GArray *each;
    GHashTable *watches; /* by the id of an event */
    GPtrArray *rejoined; /* copies of the records that go round the end of their ring */
    GArray *records;
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The ring belongs to an idle event of our own, so that it outlasts every rank. Returns false if
 * there is no memory for it. */
static bool add_ring(struct pw_rings *rings, int cpu)
{
    struct perf_event_attr attr = pw_sampling_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);
    attr.inherit = 0;
    int fd = pw_open_event(&attr, 0, cpu, -1);
    if (fd < 0)
        return true;
    guint8 *start =
        mmap(NULL, page_bytes() + rings->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED) {
        close(fd);
        errno = ENOMEM;
        return false;
    }
    PW_APPEND(rings->each, struct ring, cpu, fd, (void *)start, start + page_bytes());
    return true;
}

/* For all CPUs, or for none. */
static bool add_rings(struct pw_rings *rings, int cpu_count)
{
    bool has_memory = true;
    for (int cpu = cpu_count; has_memory && cpu-- > 0;)
        has_memory = add_ring(rings, cpu);
    if (has_memory)
        return true;
    PW_EACH (const struct ring, ring, rings->each) {
        munmap(ring->control, page_bytes() + rings->ring_bytes);
        close(ring->fd);
    }
    g_array_set_size(rings->each, 0);
    return false;
}

struct pw_rings *pw_rings_create(double hz)
{
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    size_t least_bytes = hz > FAST_HZ ? FAST_RING_BYTES : LEAST_RING_BYTES;
    struct pw_rings *rings = g_new(struct pw_rings, 1);
    *rings = (struct pw_rings){MOST_RING_BYTES, PW_ARRAY_OF(struct ring)};
    while (rings->ring_bytes > least_bytes && rings->ring_bytes * cpu_count > ALL_RINGS_BYTES)
        rings->ring_bytes /= 2;
    while (!add_rings(rings, cpu_count) && rings->ring_bytes > page_bytes())
        rings->ring_bytes /= 2;
    if (rings->each->len == 0) {
        int errnum = errno;
        g_array_unref(rings->each);
        g_free(rings);
        errno = errnum;
        return NULL;
    }
    rings->watches = g_hash_table_new(NULL, NULL);
    rings->rejoined = g_ptr_array_new_with_free_func(g_free);
    rings->records = PW_ARRAY_OF(struct pw_ring_record);
    return rings;
}

size_t pw_ring_bytes(const struct pw_rings *rings)
{
    return rings->ring_bytes;
}

long pw_rings_most_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (long)MIN(limit.rlim_cur, INT_MAX) - SPARE_DESCRIPTORS;
}

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

/* One rank's events, while they are being opened. */
struct opening {
    struct pw_rings *rings;
    struct watch *watches; /* one for each event */
    size_t count;
    hwloc_const_bitmap_t cpus;
    long most_descriptors;
    GArray *descriptors;
};

/* Returns 0 or an errno. */
static int watch_on_cpu(const struct opening *opening, pid_t tid, const struct ring *ring)
{
    int leader_fd = -1;
    for (struct watch *watch = opening->watches; watch < opening->watches + opening->count;
         watch++) {
        uint64_t id;
        int fd = pw_open_event(&watch->event->attr, tid, ring->cpu, leader_fd);
        leader_fd = watch->event->role == PW_LEADER_ROLE ? fd : -1;
        if (fd < 0 && watch->event->role == PW_CLOCK_ROLE)
            return errno;
        if (fd < 0)
            continue;
        g_array_append_val(opening->descriptors, fd);
        if (fd > opening->most_descriptors)
            return EMFILE;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 &&
            ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
            g_hash_table_insert(opening->rings->watches, GSIZE_TO_POINTER(id), watch);
        else if (watch->event->role == PW_CLOCK_ROLE)
            return errno;
    }
    return 0;
}

static int watch_thread(const struct opening *opening, pid_t tid)
{
    int errnum = 0;
    PW_EACH (const struct ring, ring, opening->rings->each)
        if (!errnum && hwloc_bitmap_isset(opening->cpus, (unsigned)ring->cpu))
            errnum = watch_on_cpu(opening, tid, ring);
    return errnum == ESRCH ? 0 : errnum;
}

/* Under pwrwrap there is one thread yet. With LD_PRELOAD alone there may be more. */
GArray *pw_rings_watch(struct pw_rings *rings, const struct pw_sample_event *events, size_t count,
                       pid_t pid, hwloc_const_bitmap_t cpus, void *owner)
{
    struct opening opening = {rings, g_new(struct watch, count),  count,
                              cpus,  pw_rings_most_descriptors(), PW_ARRAY_OF(int)};
    for (size_t i = 0; i < count; i++)
        opening.watches[i] = (struct watch){owner, &events[i]};
    g_array_set_clear_func(opening.descriptors, close_descriptor);
    GArray *threads = pw_process_list(pid, "task");
    int errnum = threads->len ? 0 : watch_thread(&opening, pid);
    for (guint i = 0; i < threads->len && !errnum; i++)
        errnum = watch_thread(&opening, *PW_ROW(pid_t, threads, i));
    g_array_unref(threads);
    if (errnum)
        g_clear_pointer(&opening.descriptors, g_array_unref);
    errno = errnum;
    return opening.descriptors;
}

void pw_rings_switch(const GArray *descriptors, bool on)
{
    PW_EACH (const int, fd, descriptors)
        ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void list_record(struct pw_rings *rings, const struct perf_event_header *header, int cpu)
{
    const struct pw_sample_head *sample = (const void *)(header + 1);
    const struct trailer *trailer =
        (const struct trailer *)((const char *)header + header->size) - 1;
    bool is_sample = header->type == PERF_RECORD_SAMPLE;
    const struct watch *watch =
        g_hash_table_lookup(rings->watches, GSIZE_TO_POINTER(is_sample ? sample->id : trailer->id));
    if (watch)
        PW_APPEND(rings->records, struct pw_ring_record,
                  (int64_t)(is_sample ? sample->ns : trailer->ns), cpu, watch->owner, watch->event,
                  header);
}

static void read_ring(struct pw_rings *rings, struct ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = ring->read_to; at < head;) {
        size_t start = at & (rings->ring_bytes - 1), before_end = rings->ring_bytes - start;
        const struct perf_event_header *header = (const void *)(ring->data + start);
        if (header->size < sizeof *header + sizeof(struct trailer) || header->size > head - at)
            break;
        at += header->size;
        if (header->size > before_end) {
            guint8 *copy = memcpy(g_malloc(header->size), header, before_end);
            memcpy(copy + before_end, ring->data, header->size - before_end);
            g_ptr_array_add(rings->rejoined, copy);
            header = (const void *)copy;
        }
        list_record(rings, header, ring->cpu);
    }
    ring->read_to = head;
}

static int by_time(const void *left, const void *right)
{
    const struct pw_ring_record *a = left, *b = right;
    return (a->ns > b->ns) - (a->ns < b->ns);
}

const GArray *pw_rings_read(struct pw_rings *rings)
{
    PW_EACH (struct ring, ring, rings->each)
        read_ring(rings, ring);
    g_array_sort(rings->records, by_time);
    return rings->records;
}

void pw_rings_release(struct pw_rings *rings)
{
    PW_EACH (const struct ring, ring, rings->each)
        if (ring->control->data_tail != ring->read_to)
            __atomic_store_n(&ring->control->data_tail, ring->read_to, __ATOMIC_RELEASE);
    g_ptr_array_set_size(rings->rejoined, 0);
    g_array_set_size(rings->records, 0);
}
