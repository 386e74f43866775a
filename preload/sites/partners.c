#include "preload/sites/partners.h"

#include "preload/sites/requests.h"
#include "preload/sites/traffic.h"

#include <sys/param.h>

static void add_rank(int32_t *ranks, int *count, int32_t rank)
{
    for (int i = 0; i < *count; i++)
        if (ranks[i] == rank)
            return;
    if (rank != PW_NOBODY && *count < PW_MOST_PARTNERS)
        ranks[(*count)++] = rank;
}

static void add_peers(struct pw_partners *partners, const struct pw_peers *peers)
{
    if (peers->is_collective) {
        partners->is_collective = true;
        partners->group = peers->group;
        partners->root = MAX(peers->source, -1);
        return;
    }
    if (peers->source == PW_ANY_PARTNER && !partners->is_collective)
        partners->group = peers->group;
    add_rank(partners->sources, &partners->source_count, peers->source);
    add_rank(partners->destinations, &partners->destination_count, peers->destination);
}

static const struct pw_started_request *request_of_age(const struct pw_thread_sites *sites,
                                                       uint32_t age)
{
    return &sites->requests[(sites->request_count - 1 - age) % PW_LATEST_REQUESTS];
}

static bool is_reused(const struct pw_thread_sites *sites, uint32_t age)
{
    for (uint32_t younger = 0; younger < age; younger++)
        if (request_of_age(sites, younger)->address == request_of_age(sites, age)->address)
            return true;
    return false;
}

/* Completion has cleared the handles, so requests are known by where the program keeps them. If it
 * has copied them elsewhere, they are taken to be the latest. */
static void add_requests(struct pw_partners *partners, const struct pw_thread *thread,
                         pw_word array, int count)
{
    const struct pw_thread_sites *sites = thread->sites;
    uint32_t known = MIN(sites->request_count, PW_LATEST_REQUESTS);
    size_t size = (size_t)MAX(count, 0) * pw_request_size(thread->site);
    int found = 0;
    for (uint32_t age = 0; age < known && found < count; age++) {
        if (request_of_age(sites, age)->address - array < size && !is_reused(sites, age)) {
            add_peers(partners, &request_of_age(sites, age)->peers);
            found++;
        }
    }
    for (uint32_t age = 0; !found && age < known && (int)age < count; age++)
        add_peers(partners, &request_of_age(sites, age)->peers);
}

void pw_partners_of_call(const struct pw_thread *thread, struct pw_partners *partners)
{
    const struct pw_call_site *site = thread->site;
    const pw_word *words = thread->outermost->words;
    enum pw_shape shape = pw_signatures[site->call].shape;
    *partners = (struct pw_partners){.site = site->index, .root = -1};
    if (shape == PW_SHAPE_wait)
        add_requests(partners, thread, words[0], 1);
    else if (shape == PW_SHAPE_waitall)
        add_requests(partners, thread, words[1],
                     site->is_fortran ? *(const int *)words[0] : (int)words[0]);
    else if (pw_has_traffic(site->call) && site->peers.group)
        add_peers(partners, &site->peers);
}
