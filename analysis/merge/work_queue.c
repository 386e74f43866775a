/* Task i goes to process i modulo the queue's size. A process gets its tasks at once, ended by an
 * empty message, and answers after each round of a few. Those even out what the tasks take, and
 * bound the results that any process holds. */
#include "analysis/merge/work_queue.h"

#include "common/text/progress.h"

enum { TASKS_PER_ROUND = 8 };

GPtrArray *pw_messages_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
}

static void end_tasks(const struct pw_work_queue *queue, int to)
{
    g_autoptr(GByteArray) nothing = g_byte_array_new();
    queue->send(to, nothing);
}

/* The tasks from `first` to before `end`. The others get on at about the same pace, so the leader's
 * own share shows the progress. */
static void lead_round(const struct pw_work_queue *queue, const GPtrArray *tasks, guint first,
                       guint end, const struct pw_work *work, struct pw_progress *progress)
{
    guint size = (guint)queue->size;
    GByteArray *own[TASKS_PER_ROUND] = {NULL};
    for (guint i = first; i < end; i += size) {
        own[(i - first) / size] = work->perform(tasks->pdata[i], work->context);
        pw_progress_step(progress);
    }
    for (guint i = first; i < end; i++) {
        g_autoptr(GByteArray) result =
            i % size ? queue->receive((int)(i % size)) : own[(i - first) / size];
        if (!result)
            result = work->perform(tasks->pdata[i], work->context);
        work->collect(result, work->context);
    }
}

void pw_work_queue_lead(const struct pw_work_queue *queue, const GPtrArray *tasks,
                        const struct pw_work *work)
{
    static const struct pw_work_queue alone = {.size = 1};
    queue = queue ? queue : &alone;
    guint size = (guint)MAX(queue->size, 1), round = size == 1 ? 1 : size * TASKS_PER_ROUND;
    for (guint process = 1; process < MIN(size, tasks->len); process++) {
        for (guint i = process; i < tasks->len; i += size)
            queue->send((int)process, tasks->pdata[i]);
        end_tasks(queue, (int)process);
    }
    struct pw_progress progress = pw_progress_start(work->activity, (tasks->len + size - 1) / size);
    for (guint first = 0; first < tasks->len; first += round)
        lead_round(queue, tasks, first, MIN(first + round, tasks->len), work, &progress);
    pw_progress_end(&progress);
}

static GPtrArray *receive_tasks(const struct pw_work_queue *queue)
{
    GPtrArray *tasks = pw_messages_create();
    for (;;) {
        g_autoptr(GByteArray) task = queue->receive(0);
        if (!task || task->len == 0)
            return tasks;
        g_ptr_array_add(tasks, g_steal_pointer(&task));
    }
}

void pw_work_queue_serve(const struct pw_work_queue *queue, const struct pw_work *work)
{
    for (;;) {
        g_autoptr(GPtrArray) tasks = receive_tasks(queue);
        if (tasks->len == 0)
            return;
        for (guint first = 0; first < tasks->len; first += TASKS_PER_ROUND) {
            g_autoptr(GPtrArray) results = pw_messages_create();
            for (guint i = first; i < MIN(first + TASKS_PER_ROUND, tasks->len); i++)
                g_ptr_array_add(results, work->perform(tasks->pdata[i], work->context));
            for (guint i = 0; i < results->len; i++)
                queue->send(0, results->pdata[i]);
        }
    }
}

void pw_work_queue_close(const struct pw_work_queue *queue)
{
    for (int process = 1; queue && process < queue->size; process++)
        end_tasks(queue, process);
}
