#include "preload/sites/tallies.h"

#include <sys/param.h>

enum {
    /* The rest is kept so that every site has a row for messages of any size. */
    MAX_CLASSED_SIZES = PW_MAX_SIZES - 2 * PW_MAX_SITES,

    /* A set-up that greets every rank must not crowd out the partners that get the data. */
    MAX_PARTNERS_OF_SMALL_MESSAGES = 512,
    MAX_NAMED_PARTNERS = 1024,
    SMALL_BYTES = 1024,
    MOST_BLOCKS = 256, /* of neighbouring ranks, which pool the partners beyond */
    MAX_BLOCK_PARTNERS = PW_MAX_PARTNERS - 128,
};

static uint16_t add_size(struct pw_thread_sites *sites, const struct pw_call_site *site,
                         bool is_send, unsigned size_class, uint32_t limit)
{
    uint32_t row = pw_claim_row(&sites->size_claim, &pw_page->sites.size_count, limit);
    struct pw_page_size *size = &pw_page->sites.sizes[row];
    if (row) {
        size->size_class = (uint8_t)size_class;
        size->is_send = is_send;
        size->site = site->index;
    }
    return (uint16_t)row;
}

uint16_t pw_add_size_row(struct pw_thread_sites *sites, struct pw_call_site *site, bool is_send,
                         unsigned size_class)
{
    if (!site->index)
        return 0;
    uint16_t row = add_size(sites, site, is_send, size_class, MAX_CLASSED_SIZES);
    uint16_t *any = &site->any_size_rows[is_send];
    if (!row && !*any && !(*any = add_size(sites, site, is_send, PW_ANY_SIZE, PW_MAX_SIZES)))
        pw_note_fault(PW_FAULT_PAGE_FULL, NULL);
    return site->size_rows[is_send][size_class] = row ? row : *any;
}

/* 0 if it is new, and the page has `limit` rows already. */
static uint16_t ensure_partner(struct pw_thread_sites *sites, struct pw_rank_range ranks,
                               enum pw_partner_kind kind, uint32_t limit)
{
    size_t at = pw_partner_slot(ranks, kind);
    while (sites->partner_slots[at] && !pw_is_partner(sites->partner_slots[at], ranks, kind))
        at = (at + 1) % (1 << PW_PARTNER_SLOT_BITS);
    if (sites->partner_slots[at])
        return sites->partner_slots[at];
    uint32_t row = pw_claim_row(&sites->partner_claim, &pw_page->sites.partner_count, limit);
    if (row) {
        pw_page->sites.partners[row].ranks = ranks;
        pw_page->sites.partners[row].kind = kind;
    }
    return sites->partner_slots[at] = (uint16_t)row;
}

/* Its width is a power of two, so that it seldom spans two nodes. */
static struct pw_rank_range block_around(int32_t rank)
{
    int32_t size = MAX(pw_world_size(), rank + 1), width = 1;
    while ((int64_t)width * MOST_BLOCKS < size)
        width *= 2;
    int32_t first = rank - rank % width;
    return (struct pw_rank_range){first, 1, MIN(width, size - first)};
}

uint16_t pw_find_partner_row(struct pw_thread_sites *sites, const struct pw_flow *flow)
{
    bool is_small = flow->bytes < SMALL_BYTES && flow->ranks.count == 1;
    uint16_t row = ensure_partner(sites, flow->ranks, flow->kind,
                                  is_small ? MAX_PARTNERS_OF_SMALL_MESSAGES : MAX_NAMED_PARTNERS);
    if (!row && flow->ranks.count == 1 && flow->ranks.first != PW_UNKNOWN_RANK)
        row =
            ensure_partner(sites, block_around(flow->ranks.first), flow->kind, MAX_BLOCK_PARTNERS);
    return row ? row
               : ensure_partner(sites, (struct pw_rank_range){PW_UNKNOWN_RANK, 1, 1}, flow->kind,
                                PW_MAX_PARTNERS);
}
