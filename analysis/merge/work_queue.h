/* work_queue.h - shares out independent tasks among processes, and gives their results in order.
 *
 * Process 0 hands out the tasks, and works too. Tasks and results are bytes, never empty. */
#pragma once

#include <glib.h>

struct pw_work_queue {
    int size;
    /* Messages between two processes arrive in order. The caller frees what it receives, which is
     * NULL once the other process has died. */
    void (*send)(int to, const GByteArray *message);
    GByteArray *(*receive)(int from);
};

struct pw_work {
    const char *activity; /* for the progress bar */
    GByteArray *(*perform)(const GByteArray *task, void *context);
    void (*collect)(const GByteArray *result, void *context); /* on process 0 */
    void *context;
};

/* An array that owns the GByteArrays in it. */
GPtrArray *pw_messages_create(void);

/* With queue NULL, this process does it all, and holds one result at a time. It also does the tasks
 * of a process that has died. */
void pw_work_queue_lead(const struct pw_work_queue *queue, const GPtrArray *tasks,
                        const struct pw_work *work);

/* Performs tasks until the queue is closed. */
void pw_work_queue_serve(const struct pw_work_queue *queue, const struct pw_work *work);
void pw_work_queue_close(const struct pw_work_queue *queue);
