#include "preload/sites/operation.h"

struct pw_mpi_group *pw_learn_group(struct pw_call_site *site, pw_word handle,
                                    enum pw_group_kind kind)
{
    uint64_t epoch = pw_group_epoch;
    site->handle = handle;
    site->group = pw_group_of(kind == PW_FILE ? handle : pw_handle(handle), kind);
    site->epoch = site->group ? epoch : 0;
    if (!site->group)
        pw_note_fault(PW_FAULT_NO_BYTES, NULL);
    return site->group;
}

uint64_t pw_learn_type(struct pw_known_type *known, pw_word type, uint64_t epoch)
{
    int64_t size = 0;
    if (!PW_ASK(Type_size_x, type, (pw_word)&size) || size < 0)
        return 0;
    *known = (struct pw_known_type){type, epoch, (uint64_t)size};
    return known->size;
}
