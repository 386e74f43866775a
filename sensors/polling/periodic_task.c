#include "sensors/polling/periodic_task.h"

#include "common/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#define SHORTEST_PERIOD_NS (10 * PW_NS_PER_MS)
#define LONGEST_BUDGETED_NS PW_NS_PER_S

struct pw_task {
    void (*work)(void *context);
    void *context;
    int64_t period_ns;
    double cpu_share;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t wanted, begun, ended; /* calls */
    bool paused, stopping, stopped;
};

static _Thread_local int64_t own_due_ns;

void pw_task_call_next_at(int64_t due_ns)
{
    own_due_ns = due_ns;
}

int64_t pw_task_next_call_ns(void)
{
    return own_due_ns;
}

static bool wait_for_change(struct pw_task *task, int64_t deadline_ns)
{
    struct timespec deadline = pw_timespec(deadline_ns);
    return pthread_cond_timedwait(&task->changed, &task->lock, &deadline) == 0;
}

/* Returns whether to go on. */
static bool wait_for_turn(struct pw_task *task, int64_t due_ns)
{
    while (!task->stopping && task->wanted <= task->begun) {
        if (task->paused)
            pthread_cond_wait(&task->changed, &task->lock);
        else if (!wait_for_change(task, due_ns))
            break;
    }
    return !task->stopping;
}

static int64_t affordable_period_ns(const struct pw_task *task, double cost_ns)
{
    double needed_ns = task->cpu_share > 0 ? cost_ns / task->cpu_share : 0;
    return MAX(task->period_ns, (int64_t)MIN(needed_ns, (double)LONGEST_BUDGETED_NS));
}

static void *run(void *argument)
{
    struct pw_task *task = argument;
    double cost_ns = 0;
    int64_t cpu_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pthread_setname_np(pthread_self(), "pwrwrap-sensor");
    pthread_mutex_lock(&task->lock);
    while (wait_for_turn(task, own_due_ns)) {
        task->begun++;
        pthread_mutex_unlock(&task->lock);
        own_due_ns = pw_now_ns() + affordable_period_ns(task, cost_ns);
        task->work(task->context);
        int64_t spent_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        cpu_ns += spent_ns;
        cost_ns += 0.25 * ((double)spent_ns - cost_ns);
        pthread_mutex_lock(&task->lock);
        task->ended++;
        pthread_cond_broadcast(&task->changed);
    }
    task->stopped = true;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
    return NULL;
}

static struct pw_task *start(void (*work)(void *context), void *context, int64_t period_ns,
                             double cpu_share, bool paused)
{
    struct pw_task *task = malloc(sizeof *task);
    if (!task)
        return NULL;
    *task = (struct pw_task){work,
                             context,
                             MAX(period_ns, SHORTEST_PERIOD_NS),
                             cpu_share,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .wanted = 1,
                             .paused = paused};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&task->changed, &monotonic);

    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int errnum = pthread_create(&task->thread, NULL, run, task);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (errnum == 0)
        return task;
    free(task);
    return NULL;
}

struct pw_task *pw_task_start(void (*work)(void *context), void *context, int64_t period_ns,
                              double cpu_share)
{
    return start(work, context, period_ns, cpu_share, false);
}

struct pw_task *pw_task_once(void (*work)(void *context), void *context)
{
    return start(work, context, 0, 0, true);
}

void pw_task_hurry(struct pw_task *task)
{
    pthread_mutex_lock(&task->lock);
    task->wanted = task->begun + 1;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
}

bool pw_task_wait(struct pw_task *task, int64_t deadline_ns)
{
    pthread_mutex_lock(&task->lock);
    while (task->ended < task->wanted && wait_for_change(task, deadline_ns))
        ;
    bool done = task->ended >= task->wanted;
    pthread_mutex_unlock(&task->lock);
    return done;
}

void pw_task_pause(struct pw_task *task, bool paused)
{
    pthread_mutex_lock(&task->lock);
    task->paused = paused;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
}

bool pw_task_destroy(struct pw_task *task, int64_t deadline_ns)
{
    if (!task)
        return true;
    pthread_mutex_lock(&task->lock);
    task->stopping = true;
    pthread_cond_broadcast(&task->changed);
    while (!task->stopped && wait_for_change(task, deadline_ns))
        ;
    bool stopped = task->stopped;
    pthread_mutex_unlock(&task->lock);
    if (stopped) {
        pthread_join(task->thread, NULL);
        free(task);
    }
    return stopped;
}

int64_t pw_overdue_ns(int64_t period_ns)
{
    return MAX(period_ns, LONGEST_BUDGETED_NS) + PW_NS_PER_S;
}
