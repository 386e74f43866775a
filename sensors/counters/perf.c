#include "sensors/counters/perf.h"

#include "sensors/topology/platform.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };

void pw_scale_count(struct pw_scaled_count *count, uint64_t value, uint64_t enabled_ns,
                    uint64_t running_ns)
{
    count->behind = running_ns <= count->running_ns && enabled_ns > count->enabled_ns;
    if (running_ns <= count->running_ns || value < count->value || enabled_ns < count->enabled_ns)
        return;
    count->total += (double)(value - count->value) * (double)(enabled_ns - count->enabled_ns) /
                    (double)(running_ns - count->running_ns);
    count->value = value;
    count->enabled_ns = enabled_ns;
    count->running_ns = running_ns;
}

struct target {
    pid_t pid;
    bool inherit;
};

static int try_open(struct perf_event_attr *attr, struct target target, int group_fd)
{
    return (int)syscall(SYS_perf_event_open, attr, target.pid, -1, group_fd, PERF_FLAG_FD_CLOEXEC);
}

static int open_event(struct perf_event_attr attr, struct target target, int group_fd)
{
    attr.size = sizeof attr;
    attr.inherit = target.inherit;
    attr.read_format = TIMES | PERF_FORMAT_GROUP;
    attr.sample_period = 0;
    if (attr.type == PERF_TYPE_SOFTWARE && attr.exclude_kernel) {
        /* Context switches and the like happen in the kernel, so count there if that is allowed. */
        struct perf_event_attr with_kernel = attr;
        with_kernel.exclude_kernel = 0;
        int fd = try_open(&with_kernel, target, group_fd);
        if (fd >= 0)
            return fd;
    }
    return try_open(&attr, target, group_fd);
}

/* Only the kernel's generic events mean the same on every kind of core. */
static bool is_for_each_kind(const struct pw_event_list *list, const struct perf_event_attr *attr)
{
    return list->core_type_count > 1 &&
           (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE);
}

static struct perf_event_attr attr_on(const struct pw_event_list *list, int index, size_t kind)
{
    struct perf_event_attr attr = list->events[index].attr;
    if (is_for_each_kind(list, &attr))
        attr.config |= (uint64_t)list->core_types[kind] << 32;
    return attr;
}

/* A group cannot span kinds of core, so each kind has a copy of it. */
static void open_on_other_kinds(struct pw_perf *perf, const struct pw_event_list *list, int index,
                                struct target target)
{
    struct pw_perf_event *event = &perf->events[index];
    if (event->fd < 0 || !is_for_each_kind(list, &list->events[index].attr))
        return;
    for (size_t kind = 1; kind < list->core_type_count; kind++) {
        int group_fd = perf->events[event->leader].other_fds[kind - 1];
        if (event->leader == index || group_fd >= 0)
            event->other_fds[kind - 1] = open_event(attr_on(list, index, kind), target, group_fd);
    }
}

static void open_all(struct pw_perf *perf, const struct pw_event_list *list, struct target target)
{
    *perf = (struct pw_perf){.count = list->count};
    int leader = -1;
    for (int i = 0; i < (int)list->count; i++) {
        const struct pw_event_choice *choice = &list->events[i];
        struct pw_perf_event *event = &perf->events[i];
        event->fd = -1;
        event->weight = MAX(choice->weight, 1);
        memset(event->other_fds, -1, sizeof event->other_fds);
        if (choice->reason[0])
            continue;
        if (leader >= 0 && list->events[leader].group == choice->group)
            event->fd = open_event(attr_on(list, i, 0), target, perf->events[leader].fd);
        if (event->fd < 0) { /* the first of its group, or one for which the group has no room */
            event->fd = open_event(attr_on(list, i, 0), target, -1);
            leader = event->fd >= 0 ? i : leader;
        }
        event->errnum = event->fd < 0 ? errno : 0;
        if (list->events[i].attr.type != PERF_TYPE_SOFTWARE)
            event->errnum = pw_hardware_counter_errno(event->errnum);
        event->leader = leader;
        open_on_other_kinds(perf, list, i, target);
    }
}

void pw_perf_open(struct pw_perf *perf, const struct pw_event_list *list, pid_t pid)
{
    open_all(perf, list, (struct target){pid, .inherit = true});
}

void pw_perf_open_thread(struct pw_perf *perf, const struct pw_event_list *list, pid_t tid)
{
    open_all(perf, list, (struct target){tid});
}

static int fd_on(const struct pw_perf_event *event, int kind)
{
    return kind == 0 ? event->fd : event->other_fds[kind - 1];
}

/* On each kind of core an event is enabled all the time, but runs only while the process is there.
 * So counts and running times add up. */
static void read_group(struct pw_perf *perf, int leader)
{
    struct {
        uint64_t value, enabled_ns, running_ns;
    } sums[PW_MAX_EVENTS] = {{0}};
    bool failed = false;
    for (int kind = 0; kind < PW_MAX_CORE_KINDS; kind++) {
        struct {
            uint64_t count, enabled_ns, running_ns, values[PW_MAX_EVENTS];
        } group = {0};
        int fd = fd_on(&perf->events[leader], kind);
        size_t members = 0;
        for (size_t i = (size_t)leader; fd >= 0 && i < perf->count; i++)
            members += fd_on(&perf->events[i], kind) >= 0 && perf->events[i].leader == leader;
        failed |= fd >= 0 && read(fd, &group, (3 + members) * sizeof(uint64_t)) <= 0;
        for (size_t i = (size_t)leader, member = 0; member < members; i++) {
            if (fd_on(&perf->events[i], kind) < 0 || perf->events[i].leader != leader)
                continue;
            sums[i].value += group.values[member++];
            sums[i].enabled_ns = MAX(sums[i].enabled_ns, group.enabled_ns);
            sums[i].running_ns += group.running_ns;
        }
    }
    for (size_t i = (size_t)leader; i < perf->count; i++) {
        struct pw_perf_event *event = &perf->events[i];
        if (event->fd < 0 || event->leader != leader)
            continue;
        if (failed)
            event->count.behind = true;
        else
            pw_scale_count(&event->count, sums[i].value * event->weight, sums[i].enabled_ns,
                           sums[i].running_ns);
    }
}

void pw_perf_read(struct pw_perf *perf)
{
    for (int i = 0; i < (int)perf->count; i++)
        if (perf->events[i].fd >= 0 && perf->events[i].leader == i)
            read_group(perf, i);
}

void pw_perf_close(struct pw_perf *perf)
{
    for (size_t i = 0; i < perf->count; i++) {
        if (perf->events[i].fd >= 0)
            close(perf->events[i].fd);
        perf->events[i].fd = -1;
        for (int kind = 1; kind < PW_MAX_CORE_KINDS; kind++)
            if (fd_on(&perf->events[i], kind) >= 0)
                close(fd_on(&perf->events[i], kind));
        memset(perf->events[i].other_fds, -1, sizeof perf->events[i].other_fds);
    }
}

const char *pw_perf_explain(int errnum)
{
    switch (errnum) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return "this processor or virtual machine does not offer it";
    case EACCES:
    case EPERM:
        return "permission denied; it needs sysctl kernel.perf_event_paranoid=2 or lower";
    case ENOSYS:
        return "this kernel or container has no perf_event_open";
    case EINVAL:
        return "the kernel cannot count it for a single process";
    default:
        return strerror(errnum);
    }
}
