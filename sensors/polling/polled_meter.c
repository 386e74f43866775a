#include "sensors/polling/polled_meter.h"

#include "common/hot.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

enum { ABANDONED = -1, RESUMING_US = 100000 };

struct pw_polled_meter {
    const struct pw_meter *meter;
    struct pw_polling polling;
    struct pw_task *task;             /* NULL if the caller reads */
    _Atomic int64_t reading_since_ns; /* 0 between readings, or ABANDONED */
    pthread_mutex_t lock;
    struct pw_poll_result latest;
};

/* Every reading by the recorder, the monitor and the doctor passes through here. */
static PW_HOT enum pw_reading read_meter(struct pw_polled_meter *polled, bool fresh,
                                         uint64_t *total_uj)
{
    int64_t idle = 0, now_ns = pw_now_ns();
    uint64_t read_uj;
    if (!atomic_compare_exchange_strong(&polled->reading_since_ns, &idle, now_ns))
        return PW_READ_FAILED;
    enum pw_reading reading = fresh ? pw_meter_read(polled->meter, now_ns, &read_uj)
                                    : pw_meter_poll(polled->meter, now_ns, &read_uj);
    if (atomic_exchange(&polled->reading_since_ns, 0) == ABANDONED)
        pthread_exit(NULL);
    *total_uj = read_uj;
    return reading;
}

static void poll_once(void *context)
{
    struct pw_polled_meter *polled = context;
    struct pw_poll_result *latest = &polled->latest;
    uint64_t total_uj = 0;
    enum pw_reading reading = read_meter(polled, true, &total_uj);
    int64_t now_ns = pw_now_ns(), safe_interval_ns = polled->meter->channel->safe_interval_ns;
    pthread_mutex_lock(&polled->lock);
    latest->answered_ns = now_ns;
    latest->failed = reading == PW_READ_FAILED;
    if (!latest->failed) {
        latest->had_gap |= reading == PW_READ_GAP;
        latest->was_unwatched |=
            latest->good_ns && safe_interval_ns && now_ns - latest->good_ns > safe_interval_ns;
        latest->total_uj = total_uj;
        latest->good_ns = now_ns;
    }
    pthread_mutex_unlock(&polled->lock);
    if (polled->polling.on_reading)
        polled->polling.on_reading(polled->polling.context, reading, total_uj);
}

struct pw_polled_meter *pw_polled_meter_create(const struct pw_meter *meter)
{
    struct pw_polled_meter *polled = g_new(struct pw_polled_meter, 1);
    *polled = (struct pw_polled_meter){meter, .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .latest.answered_ns = pw_now_ns()};
    return polled;
}

struct pw_task *pw_polled_meter_start(struct pw_polled_meter *polled, struct pw_polling polling)
{
    int64_t period_ns = MAX(polling.period_ns, polled->meter->channel->update_ns);
    polled->polling = polling;
    polled->task = pw_task_start(poll_once, polled, period_ns, polling.cpu_share);
    return polled->task;
}

struct pw_poll_result pw_polled_meter_collect(struct pw_polled_meter *polled)
{
    pthread_mutex_lock(&polled->lock);
    struct pw_poll_result result = polled->latest;
    polled->latest.had_gap = polled->latest.was_unwatched = false;
    pthread_mutex_unlock(&polled->lock);
    return result;
}

PW_HOT enum pw_reading pw_polled_meter_read(struct pw_polled_meter *polled, bool fresh,
                                            uint64_t *total_uj)
{
    if (!polled->task)
        return read_meter(polled, fresh, total_uj);
    int64_t overdue_ns = pw_now_ns() - pw_overdue_ns(polled->meter->channel->update_ns);
    struct pw_poll_result result = pw_polled_meter_collect(polled);
    *total_uj = result.total_uj;
    if (result.had_gap)
        return PW_READ_GAP;
    return result.failed || result.answered_ns < overdue_ns ? PW_READ_FAILED : PW_READ_OK;
}

bool pw_polled_meter_abandon(struct pw_polled_meter *polled, int64_t timeout_ns)
{
    int64_t since_ns = polled->reading_since_ns;
    if (polled->task || since_ns <= 0 || pw_now_ns() - since_ns < timeout_ns)
        return false;
    g_usleep(RESUMING_US); /* after a suspension of the process, any reading seems to hang */
    if (!atomic_compare_exchange_strong(&polled->reading_since_ns, &since_ns, ABANDONED))
        return false;
    if (polled->meter->probe)
        pw_probe_abandon(polled->meter->probe);
    return true;
}
