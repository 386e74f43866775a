/* periodic_task.h - work that may be slow or hang, each piece on a thread of its own, so that it
 * holds up nothing else. Not for libpwrwrap, which starts no thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pw_task;

/* Calls work at once, and then every period_ns. If that takes more than cpu_share of a core, the
 * period grows, to a second at the most; 0 sets no bound. The thread takes no signals. NULL if it
 * cannot be started. */
struct pw_task *pw_task_start(void (*work)(void *context), void *context, int64_t period_ns,
                              double cpu_share);

/* From within a task's work: the monotonic time at which its next call is due, and a way to change
 * that whatever its period. */
int64_t pw_task_next_call_ns(void);
void pw_task_call_next_at(int64_t due_ns);

/* The same as pw_task_start, but paused from the start: it makes one call. */
struct pw_task *pw_task_once(void (*work)(void *context), void *context);

/* Asks for a call that begins after now, and waits for that call to end. Ask all tasks before
 * waiting for any. False if the monotonic deadline came first. */
void pw_task_hurry(struct pw_task *task);
bool pw_task_wait(struct pw_task *task, int64_t deadline_ns);

/* A task that is paused makes only the calls that are asked for. */
void pw_task_pause(struct pw_task *task, bool paused);

/* False if the task hangs past the deadline: its context must then be left alone for good. */
bool pw_task_destroy(struct pw_task *task, int64_t deadline_ns);

/* How long a task with this period may be silent before it is taken to hang. */
int64_t pw_overdue_ns(int64_t period_ns);
