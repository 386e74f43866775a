/* requests.h - what a request stands for: a persistent one each time that it is started, and the
 * latest few of any kind when they are waited for. */
#pragma once

#include "preload/sites/tallies.h"

struct pw_persistent {
    struct pw_handle_entry entry;
    struct pw_peers peers;
    struct pw_volume volume;
    bool has_volume;
    size_t flow_count;
    struct pw_flow *flows;
};

/* Empty, and kept until it is forgotten. NULL without memory. */
struct pw_persistent *pw_persistent_create(pw_word request);
void pw_persistent_add_flow(struct pw_persistent *persistent, struct pw_flow flow);
void pw_persistent_forget(pw_word request);

/* Around MPI_Start and MPI_Startall, in which Open MPI may replace a handle. The second counts
 * what each request does. own_array is where the program has them, which differs in Fortran. */
void pw_requests_will_start(struct pw_thread_sites *sites, int count, pw_word array);
void pw_requests_have_started(struct pw_thread *thread, pw_word array, pw_word own_array);

/* The distance between a site's requests in an array. */
static inline size_t pw_request_size(const struct pw_call_site *site)
{
    return site->is_fortran ? sizeof(int) : pw_abi.handle_size;
}

static inline void pw_note_request(struct pw_thread_sites *sites, pw_word address,
                                   struct pw_peers peers)
{
    sites->requests[sites->request_count++ % PW_LATEST_REQUESTS] =
        (struct pw_started_request){address, peers};
}
