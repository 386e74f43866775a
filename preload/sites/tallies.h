/* tallies.h - adds a message to the page: to its site by size, and to its partners. */
#pragma once

#include "preload/sites/sites.h"

/* What one operation passes, and has room for. */
struct pw_volume {
    uint64_t sent_bytes, received_bytes;
    bool is_send;
};

/* What it sends to, or fetches from, each rank of a range. */
struct pw_flow {
    struct pw_rank_range ranks;
    enum pw_partner_kind kind;
    uint64_t bytes;
};

uint16_t pw_add_size_row(struct pw_thread_sites *sites, struct pw_call_site *site, bool is_send,
                         unsigned size_class);
uint16_t pw_find_partner_row(struct pw_thread_sites *sites, const struct pw_flow *flow);

PW_INLINE void pw_add_to_size(struct pw_page_size *size, uint64_t sent_bytes,
                              uint64_t received_bytes)
{
    pw_add(&size->messages, 1);
    pw_add(&size->sent_bytes, sent_bytes);
    pw_add(&size->received_bytes, received_bytes);
}

PW_INLINE void pw_add_to_partner(struct pw_page_partner *partner, uint64_t messages, uint64_t bytes)
{
    pw_add(&partner->messages, messages);
    pw_add(&partner->bytes, bytes);
}

/* Returns the row, or NULL if the site is not recorded. */
PW_INLINE struct pw_page_size *pw_tally_volume(struct pw_thread_sites *sites,
                                               struct pw_call_site *site, struct pw_volume volume)
{
    uint64_t bytes = volume.is_send ? volume.sent_bytes : volume.received_bytes;
    unsigned size_class = 63 - (unsigned)__builtin_clzll(bytes << 1 | 1);
    size_class = size_class < PW_SIZE_CLASSES ? size_class : PW_SIZE_CLASSES - 1;
    uint16_t row = site->size_rows[volume.is_send][size_class];
    if (PW_UNLIKELY(!row) && !(row = pw_add_size_row(sites, site, volume.is_send, size_class)))
        return NULL;
    struct pw_page_size *size = &pw_page->sites.sizes[row];
    pw_add_to_size(size, volume.sent_bytes, volume.received_bytes);
    return size;
}

PW_INLINE size_t pw_partner_slot(struct pw_rank_range ranks, enum pw_partner_kind kind)
{
    return pw_slot_of((uint32_t)ranks.first + ((uint64_t)(ranks.count * 4 + kind) << 32),
                      PW_PARTNER_SLOT_BITS);
}

PW_INLINE bool pw_is_partner(uint16_t row, struct pw_rank_range ranks, enum pw_partner_kind kind)
{
    const struct pw_page_partner *partner = &pw_page->sites.partners[row];
    return partner->ranks.first == ranks.first && partner->ranks.count == ranks.count &&
           partner->ranks.stride == ranks.stride &&
           atomic_load_explicit(&partner->kind, memory_order_relaxed) == kind;
}

/* Returns the row, or 0 if the site is not recorded. */
PW_INLINE uint16_t pw_tally_flow(struct pw_thread_sites *sites, const struct pw_call_site *site,
                                 struct pw_flow flow)
{
    if (PW_UNLIKELY(!site->index))
        return 0;
    uint16_t row = sites->partner_slots[pw_partner_slot(flow.ranks, flow.kind)];
    if (PW_UNLIKELY(!pw_is_partner(row, flow.ranks, flow.kind)))
        row = pw_find_partner_row(sites, &(struct pw_flow){flow.ranks, flow.kind, flow.bytes});
    struct pw_page_partner *partner = &pw_page->sites.partners[row];
    pw_add_to_partner(partner, (uint64_t)flow.ranks.count, flow.bytes * (uint64_t)flow.ranks.count);
    return row;
}
