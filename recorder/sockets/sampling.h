/* sampling.h - a socket's sample in the making, and the buffers that its ranks use in turn.
 *
 * Pages are read without the recorder's lock, so that neither another socket nor a save can come
 * between a meter's reading and them. Whatever needs the lock asks for it here, and it is then held
 * until the sample has been read, or worked out. */
#pragma once

#include "recorder/sockets/page_cursor.h"
#include "recorder/sockets/time_list.h"

struct pw_sampling {
    struct pw_recording *recording;
    int socket;
    double update_seconds; /* how often the socket's meter moves */

    struct pw_page_cursors cursors;
    bool is_locked;

    /* Of the sample that is being read, or worked out. */
    struct pw_moment now;
    const struct pw_page_gain *page_gains; /* by cursor */
    double least_seconds; /* a phase's time is left for a later sample until it has this much */
    struct pw_time_list times; /* of all ranks, with phases named by their node-wide key */
    struct pw_time_slots slots;
};

static inline void pw_sampling_lock(struct pw_sampling *sampling)
{
    if (!sampling->is_locked)
        g_mutex_lock(&sampling->recording->lock);
    sampling->is_locked = true;
}

static inline bool pw_sampling_try_lock(struct pw_sampling *sampling)
{
    return sampling->is_locked = sampling->is_locked || g_mutex_trylock(&sampling->recording->lock);
}

static inline void pw_sampling_unlock(struct pw_sampling *sampling)
{
    if (sampling->is_locked)
        g_mutex_unlock(&sampling->recording->lock);
    sampling->is_locked = false;
}
