/* roles.h - which of a node's ranks plainly run different code under one name, however well their
 * times match. */
#pragma once

#include "format/record/record.h"

/* In a phase of computation, ranks have different roles if they run different programs, or if they
 * make different calls from its region. Roles are numbered from 0 in each phase, and a call has
 * only one. Returns an array for each rank index, with a guint8 for each of the rank's phases. */
GPtrArray *pw_find_roles(const struct pw_record *record);

static inline int pw_role_at(const GPtrArray *roles, int rank_index, int phase)
{
    return ((const guint8 *)roles->pdata[rank_index])[phase];
}
