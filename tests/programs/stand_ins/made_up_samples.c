/* Preloaded, it stands in for a kernel's sampling. An event exists if the file
 * perf/TYPE-CONFIG-SAMPLE_TYPE (in hexadecimal) does, below the made-up root. Once the event is
 * switched on, that file's bytes are put into the ring of CPU 0. Its id is the file's inode.
 *
 * It refuses what Linux does in arch/x86/events/amd/ibs.c and intel/core.c. The variables
 * NO_IBS_FILTER, PARANOID and NEEDS_AUX choose the kernel and the processor. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 6, MOST_DESCRIPTORS = 1 << 16, RING_BYTES = 4 << 20 };
enum { IBS_TYPE = 11, LOADS_CONFIG = 0x1cd };

static struct {
    int cpu, ring_fd;
} events[MOST_DESCRIPTORS];

static int refusal(const struct perf_event_attr *attr, int leader_fd)
{
    int has_filter = attr->config2 & 1 && !getenv("NO_IBS_FILTER");
    if (!attr->use_clockid) /* one that only counts */
        return ENOENT;
    if (!attr->exclude_kernel && getenv("PARANOID"))
        return EACCES;
    if (attr->type == IBS_TYPE &&
        (attr->sample_period % 16 || (!has_filter && (attr->exclude_kernel || attr->exclude_hv))))
        return EINVAL;
    if (attr->config == LOADS_CONFIG && (!attr->precise_ip || attr->config1 < 3))
        return EINVAL;
    return attr->config == LOADS_CONFIG && getenv("NEEDS_AUX") && leader_fd < 0 ? ENODATA : 0;
}

static int open_event(const struct perf_event_attr *attr, int cpu, int leader_fd)
{
    char path[4096];
    if ((errno = refusal(attr, leader_fd)))
        return -1;
    snprintf(path, sizeof path, "%s/perf/%x-%llx-%llx", getenv("PWRWRAP_SYSROOT"), attr->type,
             (unsigned long long)attr->config, (unsigned long long)attr->sample_type);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && attr->type == PERF_TYPE_SOFTWARE) {
        fd = memfd_create("ring", MFD_CLOEXEC);
        if (attr->config == PERF_COUNT_SW_DUMMY && ftruncate(fd, RING_BYTES) < 0)
            abort();
    }
    if (fd >= 0)
        events[fd].cpu = cpu;
    return fd;
}

long syscall(long number, ...)
{
    long words[MOST_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open)
        return open_event((const void *)words[0], (int)words[2], (int)words[3]);
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void fill_ring(int fd)
{
    struct perf_event_mmap_page *ring =
        mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, events[fd].ring_fd, 0);
    char *end = (char *)ring + sysconf(_SC_PAGESIZE) + ring->data_head;
    ring->data_head += (size_t)read(fd, end, RING_BYTES / 2);
    munmap(ring, RING_BYTES);
}

int ioctl(int fd, unsigned long request, void *argument)
{
    struct stat status;
    if (request == PERF_EVENT_IOC_SET_OUTPUT)
        events[fd].ring_fd = (int)(long)argument;
    else if (request == PERF_EVENT_IOC_ID && fstat(fd, &status) == 0)
        *(__u64 *)argument = status.st_ino;
    else if (request == PERF_EVENT_IOC_ENABLE && events[fd].cpu == 0)
        fill_ring(fd);
    else if (request != PERF_EVENT_IOC_ENABLE)
        return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(fd, request,
                                                                                argument);
    return 0;
}
