/* partners.h - whom the call that has just returned was with, in world ranks. */
#pragma once

#include "preload/sites/sites.h"

enum { PW_MOST_PARTNERS = 8 };

struct pw_partners {
    uint32_t site;      /* its row in the page, or 0 */
    uint32_t group;     /* the id of a collective's group, or of that of MPI_ANY_SOURCE; else 0 */
    bool is_collective; /* also when it has waited for one */
    int32_t root;       /* or -1 */
    int source_count, destination_count;
    int32_t sources[PW_MOST_PARTNERS], destinations[PW_MOST_PARTNERS]; /* or PW_ANY_PARTNER */
};

/* Only while the thread's outermost frame is still that of the call. */
void pw_partners_of_call(const struct pw_thread *thread, struct pw_partners *partners);
