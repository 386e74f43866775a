#include "recorder/ranks/phase_index.h"

#include "recorder/ranks/calls/call_names.h"

void pw_phase_index_init(struct pw_phase_index *index, struct pw_rank *rank, GHashTable *node_keys)
{
    *index = (struct pw_phase_index){rank,
                                     node_keys,
                                     pw_numbering_create(),
                                     pw_numbering_create(),
                                     pw_numbering_create(),
                                     PW_ARRAY_OF(int)};
}

static int key_of_region(const struct pw_phase_index *index, int region)
{
    return region < 0 ? -1 : *PW_ROW(int, index->region_keys, region);
}

int pw_index_region(struct pw_phase_index *index, int parent, const char *name)
{
    name = g_intern_string(name);
    int row = pw_number_of(index->regions, parent, name);
    if (row == (int)index->rank->regions->len) {
        PW_APPEND(index->rank->regions, struct pw_region, name, parent);
        PW_APPEND(index->region_keys, int,
                  pw_number_of(index->node_keys, key_of_region(index, parent), name));
    }
    return row;
}

static int find_phase(struct pw_phase_index *index, int region, const char *call, const char *stage)
{
    const char *name = *stage ? stage : call;
    int row = pw_number_of(index->phases, region, name);
    if (row == (int)index->rank->phases->len)
        PW_APPEND(index->rank->phases, struct pw_phase, .region = region, .call = call,
                  .stage = stage,
                  .key = pw_number_of(index->node_keys, key_of_region(index, region), name));
    return row;
}

int pw_index_phase(struct pw_phase_index *index, int region, enum pw_call call)
{
    return find_phase(index, region, pw_call_name(call), "");
}

int pw_index_unmarked(struct pw_phase_index *index, enum pw_stage stage, bool paused)
{
    if (paused)
        return pw_index_phase(index, pw_index_region(index, -1, PW_PAUSED_NAME), PW_NO_CALL);
    if (stage == PW_IN_MPI)
        return pw_index_phase(index, -1, PW_NO_CALL);
    return find_phase(index, -1, "", stage == PW_BEFORE_MPI ? "before-mpi" : "after-mpi");
}

void pw_index_work(struct pw_phase_index *index, int phase, const char *unit, double amount)
{
    unit = g_intern_string(unit);
    int row = pw_number_of(index->work, phase, unit);
    if (row == (int)index->rank->work->len)
        PW_APPEND(index->rank->work, struct pw_rank_work, phase, unit);
    PW_ROW(struct pw_rank_work, index->rank->work, row)->amount += amount;
}
