/* saver.h - when the spool is saved. A thread does it, so a slow file system delays no rank. */
#pragma once

#include "recorder/recorder.h"

struct pw_saver {
    struct pw_recorder *recorder;
    GThreadPool *thread;     /* NULL until it has started */
    int64_t due_ns;          /* of the next save; set it to 0 for one at once */
    _Atomic int64_t cost_ns; /* the CPU time of the last save */
};

int pw_saver_start(struct pw_saver *saver, struct pw_recorder *recorder, struct pw_error *error);

/* Asks for a save, unless one is waiting already, and sets when the next is due. */
void pw_saver_request(struct pw_saver *saver);

/* Waits for a save that is in progress. */
void pw_saver_stop(struct pw_saver *saver);

/* From a save of a recording of that age to the next. */
int64_t pw_save_period_ns(int64_t age_ns, guint ranks, int64_t cost_ns);
