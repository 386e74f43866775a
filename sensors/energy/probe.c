#include "sensors/energy/probe.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/hot.h"
#include "sensors/energy/passed_counters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SHORTEST_CHECK_NS (20 * PW_NS_PER_MS)
#define LONGEST_CHECK_NS (250 * PW_NS_PER_MS)
#define PROMPT_NS (20 * PW_NS_PER_MS)
#define HANG_NS (400 * PW_NS_PER_MS)
static const double MOST_WATTS_WITHOUT_LIMIT = 1000, PARTS_IN_A_WHOLE = 10;

static void read_chip_name(const struct pw_probe *probe, char *name)
{
    int folder_length = (int)(strrchr(probe->path, '/') - probe->path);
    pw_read_textf(probe->root_fd, name, sizeof probe->chip_name, "%.*s/name", folder_length,
                  probe->path);
}

static int open_file(const struct pw_probe *probe)
{
    int fd = openat(probe->root_fd, probe->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 && (errno == EACCES || errno == EPERM)
               ? pw_passed_counters_open(probe->root_fd, probe->path)
               : fd;
}

/* A driver that is loaded again makes new files, and another chip may have taken its number. */
static PW_SELDOM bool reopen(struct pw_probe *probe)
{
    char name[sizeof probe->chip_name];
    read_chip_name(probe, name);
    int fd = strcmp(name, probe->chip_name) == 0 ? open_file(probe) : -1;
    if (fd < 0)
        return false;
    close(probe->fd);
    probe->fd = fd;
    return true;
}

static PW_HOT enum pw_raw_result sample(struct pw_probe *probe, uint64_t *value)
{
    enum pw_raw_result result =
        probe->sample ? probe->sample(probe, value) : pw_pread_u64(probe->fd, value);
    if (result == PW_RAW_FAILED)
        return result;
    double scaled = (double)*value * (probe->scale > 0 ? probe->scale : 1);
    if (scaled >=
        (probe->channel.integrated ? pw_impossible_watts(&probe->channel) * 1e6 : 0x1p63)) {
        errno = ERANGE;
        return PW_RAW_FAILED;
    }
    if (probe->scale > 0)
        *value = (uint64_t)(scaled + 0.5);
    return result;
}

/* In sysfs a file that is gone fails to read. Anywhere else it keeps its last value. */
static bool is_unlinked(const struct pw_probe *probe)
{
    struct stat status;
    return !probe->is_in_sysfs && fstat(probe->fd, &status) == 0 && status.st_nlink == 0;
}

/* Such a file's value stands still, so the likeliest time is just after it has stopped. */
static bool is_check_due(struct pw_probe *probe, int64_t now_ns, uint64_t value)
{
    int64_t rest_ns = LONGEST_CHECK_NS;
    if (value == probe->last_value)
        rest_ns = MIN(MAX((now_ns - probe->changed_ns) / 2, SHORTEST_CHECK_NS), rest_ns);
    else
        probe->changed_ns = now_ns;
    probe->last_value = value;
    return now_ns - probe->checked_ns >= rest_ns;
}

static enum pw_raw_result sample_or_reopen(struct pw_probe *probe, int64_t now_ns, uint64_t *value)
{
    enum pw_raw_result result = sample(probe, value);
    if (!probe->path[0] ||
        (!probe->is_failing && result != PW_RAW_FAILED && !is_check_due(probe, now_ns, *value)))
        return result;
    probe->checked_ns = now_ns;
    if (result != PW_RAW_FAILED && !is_unlinked(probe))
        return result;
    return reopen(probe) ? sample(probe, value) : PW_RAW_FAILED;
}

static int64_t safe_interval_ns(const struct pw_probe *probe)
{
    const struct pw_channel *channel = &probe->channel;
    if (channel->integrated)
        return MAX(2 * channel->update_ns, PW_NS_PER_S);
    /* Turbo passes the limit for a while, and DRAM limits are often nonsense. */
    double watts = channel->kind == PW_DOMAIN_PACKAGE && channel->limit_watts >= 50
                       ? MIN(2 * channel->limit_watts, MOST_WATTS_WITHOUT_LIMIT)
                       : MOST_WATTS_WITHOUT_LIMIT;
    return (int64_t)MIN((double)probe->counter.range_uj * 1e3 / watts, 0x1p62);
}

static int open_path(struct pw_probe *probe)
{
    struct statfs system;
    probe->fd = open_file(probe);
    if (probe->fd < 0)
        return -1;
    probe->is_in_sysfs = fstatfs(probe->fd, &system) == 0 && system.f_type == SYSFS_MAGIC;
    read_chip_name(probe, probe->chip_name);
    return 0;
}

int pw_probe_start(struct pw_probe *probe, int root_fd)
{
    uint64_t value;
    probe->root_fd = root_fd;
    probe->counter.absurd_watts =
        PW_ABSURD_WATTS * (probe->channel.kind == PW_DOMAIN_NODE ? PARTS_IN_A_WHOLE : 1);
    if ((probe->path[0] && open_path(probe) < 0) || sample(probe, &value) == PW_RAW_FAILED)
        return -1;
    int64_t now_ns = probe->read_ns = probe->good_ns = probe->changed_ns = pw_now_ns();
    probe->last_value = value;
    pw_plausibility_start(&probe->plausibility, value, now_ns);
    if (probe->counter.range_uj)
        probe->channel.range_joules = (double)probe->counter.range_uj * 1e-6;
    probe->channel.may_rest |=
        probe->channel.kind == PW_DOMAIN_CORE || probe->channel.kind == PW_DOMAIN_UNCORE;
    probe->counter.last_uj = value;
    probe->counter.moved_ns = now_ns;
    probe->integral = (struct pw_integral){value, now_ns};
    if (!probe->channel.safe_interval_ns)
        probe->channel.safe_interval_ns = safe_interval_ns(probe);
    return 0;
}

void pw_probe_stop(struct pw_probe *probe)
{
    int saved = errno;
    if (probe->fd >= 0)
        close(probe->fd);
    if (probe->release)
        probe->release(probe);
    errno = saved;
}

static void lock(struct pw_probe *probe)
{
    while (atomic_flag_test_and_set_explicit(&probe->is_locked, memory_order_acquire))
        sched_yield();
}

static void unlock(struct pw_probe *probe)
{
    atomic_flag_clear_explicit(&probe->is_locked, memory_order_release);
}

static enum pw_stretch_fault accept_power(struct pw_probe *probe, uint64_t reading_uw,
                                          int64_t now_ns, bool is_gap)
{
    uint64_t before_uj = pw_probe_total_uj(probe);
    pw_integral_advance(&probe->integral, reading_uw, now_ns, is_gap);
    return pw_judge_power(&probe->plausibility, &probe->channel, reading_uw,
                          pw_probe_total_uj(probe) - before_uj, now_ns);
}

static enum pw_stretch_fault accept_count(struct pw_probe *probe, uint64_t reading_uj,
                                          int64_t now_ns, bool has_restarted)
{
    struct pw_counter *counter = &probe->counter;
    uint64_t before_uj = counter->total_uj;
    enum pw_count_step step = PW_STEP_REFUSED;
    if (pw_is_regular(&probe->plausibility)) {
        counter->absurd_watts = pw_impossible_watts(&probe->channel);
        counter->slack_ns = pw_step_slack_ns(&probe->plausibility, &probe->channel);
    }
    if (has_restarted)
        counter->last_uj = reading_uj;
    else if (pw_counter_advance(counter, reading_uj, now_ns) == PW_READ_OK)
        step = counter->was_restored ? PW_STEP_RESTORED : PW_STEP_SOUND;
    return pw_judge_count(&probe->plausibility, &probe->channel, step,
                          counter->total_uj - before_uj, now_ns);
}

static enum pw_reading accept_sample(struct pw_probe *probe, enum pw_raw_result result,
                                     uint64_t value, int64_t now_ns)
{
    int64_t blind = probe->channel.safe_interval_ns;
    bool was_out_too_long = probe->is_failing && blind && now_ns - probe->good_ns > blind;
    probe->is_failing = false;
    probe->good_ns = now_ns;
    enum pw_stretch_fault fault =
        probe->channel.integrated ? accept_power(probe, value, now_ns, was_out_too_long)
                                  : accept_count(probe, value, now_ns, result == PW_RAW_RESTARTED);
    /* A caller who has left the meter unwatched knows that, and has what was counted. */
    return was_out_too_long || (fault > PW_STRETCH_LATE && fault != PW_STRETCH_UNWATCHED)
               ? PW_READ_GAP
               : PW_READ_OK;
}

/* A counter goes on counting while we hang on it or are suspended, so its reading is timed by its
 * end, and a quick one is taken again. Power that nobody saw is lost. */
static enum pw_raw_result sample_in_time(struct pw_probe *probe, int64_t *now_ns, uint64_t *value)
{
    int64_t start_ns = pw_now_ns();
    atomic_store_explicit(&probe->reading_since_ns, start_ns, memory_order_relaxed);
    enum pw_raw_result result = sample_or_reopen(probe, *now_ns, value);
    int64_t taken_ns = pw_now_ns() - start_ns;
    if (probe->channel.integrated)
        return result == PW_RAW_FAILED || taken_ns > probe->channel.safe_interval_ns ||
                       (*value == 0 && !probe->channel.may_rest)
                   ? PW_RAW_FAILED
                   : result;
    if (taken_ns > PROMPT_NS && !probe->channel.slow && result == PW_RAW_OK) {
        result = sample(probe, value);
        taken_ns = pw_now_ns() - start_ns;
    }
    *now_ns += taken_ns > PROMPT_NS ? taken_ns : 0;
    return result;
}

PW_HOT enum pw_reading pw_probe_read(struct pw_probe *probe, int64_t now_ns)
{
    uint64_t value;
    probe->read_ns = now_ns;
    enum pw_raw_result result = sample_in_time(probe, &now_ns, &value);
    enum pw_reading reading = PW_READ_FAILED;
    lock(probe);
    atomic_store_explicit(&probe->reading_since_ns, 0, memory_order_relaxed);
    if (result == PW_RAW_FAILED || probe->is_abandoned) {
        probe->is_failing = true;
        pw_judge_failure(&probe->plausibility, now_ns);
    } else {
        reading = accept_sample(probe, result, value, now_ns);
    }
    unlock(probe);
    return reading;
}

bool pw_probe_stands_still(struct pw_probe *probe)
{
    lock(probe);
    bool stands_still = pw_stands_still(&probe->plausibility, &probe->channel);
    unlock(probe);
    return stands_still;
}

struct pw_plausibility pw_probe_plausibility(struct pw_probe *probe)
{
    lock(probe);
    struct pw_plausibility copy = probe->plausibility;
    int64_t since_ns = probe->reading_since_ns;
    copy.is_failing |= probe->is_abandoned || (since_ns && pw_now_ns() - since_ns > HANG_NS);
    unlock(probe);
    return copy;
}

void pw_probe_abandon(struct pw_probe *probe)
{
    lock(probe);
    probe->is_abandoned = true;
    unlock(probe);
}

PW_HOT uint64_t pw_probe_total_uj(const struct pw_probe *probe)
{
    return probe->channel.integrated ? (uint64_t)probe->integral.total_uj : probe->counter.total_uj;
}
