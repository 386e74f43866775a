/* shortcuts.h - counts a call's traffic from an earlier call's, without looking up its datatypes,
 * partners and communicator.
 *
 * A repeat has the same arguments as its site's latest call, and the traffic of its first. A route
 * holds for any counts, and a site that sends to each neighbour in turn has one for each. */
#pragma once

#include "preload/sites/tallies.h"

/* Where a call has what decides its traffic. The compiler knows it, and keeps only that case. */
struct pw_layout {
    unsigned deciding; /* as bits: the words that choose its route */
    /* The counts to which its bytes are in proportion, or 0 for none. */
    int sent_at, received_at, flow_at;
};

/* What an operation has added to the page. */
struct pw_tallied {
    struct pw_volume volume;
    struct pw_page_size *size; /* NULL if it has none */
    int flow_count;
    struct pw_flow flow; /* the last */
    uint16_t partner_row;
};

/* Over the bits of `chosen`: at counts them, and word is that of the call. */
#define PW_EACH_WORD(at, word, chosen)                                   \
    _Pragma("GCC unroll 7") for (unsigned at = 0, rest = (chosen), word; \
                                 at < PW_MOST_REPEATED_WORDS;            \
                                 at++, rest &=                           \
                                       rest - 1) if (rest &&             \
                                                     (word = (unsigned)__builtin_ctz(rest), true))

PW_INLINE unsigned pw_count_words(struct pw_layout layout)
{
    return (1U << layout.sent_at | 1U << layout.received_at) & ~1U;
}

PW_INLINE bool pw_has_words(const pw_word *kept, const pw_word *words, unsigned chosen)
{
    PW_EACH_WORD (at, word, chosen)
        if (PW_UNLIKELY(kept[at] != words[word]))
            return false;
    return true;
}

PW_INLINE void pw_keep_words(pw_word *kept, const pw_word *words, unsigned chosen)
{
    PW_EACH_WORD (at, word, chosen)
        kept[at] = words[word];
}

/* An empty message says nothing of its datatype, and a collective sends it to nobody. */
PW_INLINE bool pw_may_have_route(const pw_word *words, struct pw_layout layout)
{
    PW_EACH_WORD (at, word, pw_count_words(layout))
        if (PW_UNLIKELY((int)words[word] <= 0))
            return false;
    return pw_count_words(layout);
}

PW_INLINE struct pw_route *pw_route_slot(struct pw_thread_sites *sites,
                                         const struct pw_call_site *site, const pw_word *words,
                                         struct pw_layout layout)
{
    uint64_t key = (uintptr_t)site;
    PW_EACH_WORD (at, word, layout.deciding)
        key = 8 * key + words[word];
    return &sites->routes[pw_slot_of(key, PW_ROUTE_BITS)];
}

PW_INLINE uint64_t pw_for_all_elements(uint64_t bytes, const pw_word *words, int count_at)
{
    return count_at ? bytes * (uint32_t)words[count_at] : 0;
}

PW_INLINE uint64_t pw_for_one_element(uint64_t bytes, const pw_word *words, int count_at)
{
    return count_at ? bytes / (uint32_t)words[count_at] : 0;
}

PW_INLINE struct pw_page_traffic pw_traffic_of(const struct pw_tallied *tallied)
{
    uint64_t messages = (uint64_t)tallied->flow.ranks.count;
    return (struct pw_page_traffic){tallied->volume.sent_bytes,
                                    tallied->volume.received_bytes,
                                    messages,
                                    tallied->flow.bytes * messages,
                                    tallied->size ? (uint32_t)(tallied->size - pw_page->sites.sizes)
                                                  : 0,
                                    tallied->partner_row};
}

/* A site that is not recorded has no traffic, and counts its repeats where nobody looks. */
PW_INLINE void pw_keep_repeat(struct pw_call_site *site, const pw_word *words,
                              struct pw_layout layout, struct pw_page_traffic traffic,
                              uint64_t epoch)
{
    struct pw_repeat *repeat = &site->repeat;
    struct pw_page_repeats *shared = &pw_page->sites.repeats[site->index];
    if (!repeat->count && site->index)
        shared->each = traffic;
    repeat->count = site->index ? &shared->count : &site->shared->calls;
    repeat->epoch =
        !site->index || memcmp(&shared->each, &traffic, sizeof traffic) == 0 ? epoch : 0;
    pw_keep_words(repeat->words, words, layout.deciding | pw_count_words(layout));
}

/* The call had at most one flow. No route leads to a pooled partner, which a larger message may
 * yet give a row of its own. */
PW_INLINE void pw_keep_shortcuts(struct pw_thread_sites *sites, struct pw_call_site *site,
                                 const pw_word *words, struct pw_layout layout,
                                 const struct pw_tallied *tallied, uint64_t epoch)
{
    struct pw_page_traffic traffic = pw_traffic_of(tallied);
    uint16_t row = tallied->partner_row;
    pw_keep_repeat(site, words, layout, traffic, epoch);
    if (!pw_may_have_route(words, layout) || !tallied->size ||
        (row && !pw_is_partner(row, tallied->flow.ranks, tallied->flow.kind)))
        return;
    struct pw_route *route = pw_route_slot(sites, site, words, layout);
    route->site = site;
    route->epoch = epoch;
    route->sent_bytes = pw_for_one_element(traffic.sent_bytes, words, layout.sent_at);
    route->received_bytes = pw_for_one_element(traffic.received_bytes, words, layout.received_at);
    route->partner_bytes = pw_for_one_element(traffic.partner_bytes, words, layout.flow_at);
    route->partner_messages = traffic.partner_messages;
    route->partner = row ? &pw_page->sites.partners[row] : &sites->unshared_partner;
    route->peers = site->peers;
    route->is_send = tallied->volume.is_send;
    pw_keep_words(route->words, words, layout.deciding);
}

PW_INLINE bool pw_follow_route(struct pw_thread_sites *sites, struct pw_call_site *site,
                               const pw_word *words, struct pw_layout layout)
{
    uint64_t epoch = atomic_load_explicit(&pw_handle_epoch, memory_order_relaxed);
    if (!pw_may_have_route(words, layout))
        return false;
    const struct pw_route *route = pw_route_slot(sites, site, words, layout);
    if (PW_UNLIKELY(route->site != site) || PW_UNLIKELY(route->epoch != epoch) ||
        !pw_has_words(route->words, words, layout.deciding))
        return false;
    struct pw_volume volume = {
        pw_for_all_elements(route->sent_bytes, words, layout.sent_at),
        pw_for_all_elements(route->received_bytes, words, layout.received_at),
        !layout.received_at || (layout.sent_at && route->is_send)};
    uint64_t partner_bytes = pw_for_all_elements(route->partner_bytes, words, layout.flow_at);
    site->repeat.epoch = 0;
    site->peers = route->peers;
    if (layout.flow_at)
        pw_add_to_partner(route->partner, route->partner_messages, partner_bytes);
    pw_tally_volume(sites, site, volume);
    return true;
}

PW_INLINE bool pw_is_repeat(const struct pw_repeat *repeat, const pw_word *words,
                            struct pw_layout layout)
{
    return layout.deciding &&
           PW_LIKELY(repeat->epoch ==
                     atomic_load_explicit(&pw_handle_epoch, memory_order_relaxed)) &&
           pw_has_words(repeat->words, words, layout.deciding | pw_count_words(layout));
}
