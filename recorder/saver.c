#include "recorder/saver.h"

#include "common/clock.h"

#include <errno.h>

#define FIRST_SAVE_NS (250 * PW_NS_PER_MS)
#define SHORTEST_PERIOD_NS (2 * PW_NS_PER_S)
#define LONGEST_PERIOD_NS (30 * PW_NS_PER_S)

enum { RANKS_AT_SHORTEST_PERIOD = 16, AGE_IN_PERIODS = 30 };

static const double CPU_BUDGET = 0.0005; /* of one core */

/* A failure is tried again, and reported if the last save fails too. */
static void save(void *argument, G_GNUC_UNUSED void *unused)
{
    struct pw_saver *saver = argument;
    int64_t start_cpu_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pw_recorder_save(saver->recorder, NULL);
    saver->cost_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
}

int pw_saver_start(struct pw_saver *saver, struct pw_recorder *recorder, struct pw_error *error)
{
    g_autoptr(GError) failure = NULL;
    GThreadPool *thread = g_thread_pool_new(save, NULL, 1, TRUE, &failure);
    if (failure)
        return pw_fail(error, EAGAIN, "cannot start the thread that saves");
    *saver = (struct pw_saver){recorder, thread, pw_now_ns() + FIRST_SAVE_NS};
    return 0;
}

/* Each save writes the tables of every rank anew. However dear that is, it puts no more than half
 * of the run at stake for it. */
int64_t pw_save_period_ns(int64_t age_ns, guint ranks, int64_t cost_ns)
{
    int64_t shortest_ns =
        SHORTEST_PERIOD_NS * MAX(ranks, RANKS_AT_SHORTEST_PERIOD) / RANKS_AT_SHORTEST_PERIOD;
    int64_t thrifty_ns =
        CLAMP((int64_t)((double)cost_ns / CPU_BUDGET), age_ns / AGE_IN_PERIODS, age_ns);
    return MIN(MAX(thrifty_ns, shortest_ns), LONGEST_PERIOD_NS);
}

void pw_saver_request(struct pw_saver *saver)
{
    if (g_thread_pool_unprocessed(saver->thread) == 0)
        g_thread_pool_push(saver->thread, saver, NULL);
    const struct pw_recording *recording = &saver->recorder->recording;
    int64_t now_ns = pw_now_ns();
    saver->due_ns = now_ns + pw_save_period_ns(now_ns - recording->origin_ns,
                                               recording->local_ranks->len, saver->cost_ns);
}

void pw_saver_stop(struct pw_saver *saver)
{
    g_thread_pool_free(saver->thread, TRUE, TRUE);
}
