/* sites.h - the part of a page that says where MPI was called from, and what was sent to whom.
 *
 * The recorder reads it when it saves, never for a sample. Each row has one writer. Row 0 of each
 * table takes what is not to be kept. Threads claim rows a few at a time, so some stay unused. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    PW_MAX_SITES = 4096,
    PW_MAX_SIZES = 16384,
    PW_MAX_PARTNERS = 2048,
    PW_MAX_SITE_MODULES = 256,
    PW_SIZE_CLASSES = 40, /* class 0 is empty, and class k starts at 2^(k-1) bytes */
    PW_ANY_SIZE = PW_SIZE_CLASSES,
    PW_UNKNOWN_RANK = -1,
};

/* An executable or library that has called MPI. */
struct pw_page_module {
    uint32_t id_size; /* 0 if it has no build id */
    unsigned char id[64];
    char path[1024];
};

/* One thread's calls of one kind from one place. */
struct pw_page_site {
    _Atomic uint64_t clock; /* as a cell's */
    _Atomic uint64_t calls;
    uint64_t offset;       /* in the module, of the call instruction's last byte */
    uint16_t module;       /* 0 if the row pools several places */
    uint16_t cell;         /* 0 if it pools several regions */
    _Atomic uint16_t call; /* stored last */
};

/* A site's messages of one class of sizes. */
struct pw_page_size {
    _Atomic uint64_t messages, sent_bytes, received_bytes;
    uint8_t size_class;
    uint8_t is_send;       /* so their size is what they send, and not what they receive */
    _Atomic uint16_t site; /* stored last */
};

enum pw_partner_kind { PW_NO_PARTNER, PW_SENT_TO, PW_FETCHED_FROM, PW_COLLECTIVE_TO };

/* World ranks at equal distances. */
struct pw_rank_range {
    int32_t first; /* or PW_UNKNOWN_RANK */
    int32_t stride, count;
};

/* What went to the ranks of a range, all together. */
struct pw_page_partner {
    _Atomic uint64_t messages, bytes;
    struct pw_rank_range ranks;
    _Atomic uint32_t kind; /* stored last */
};

/* What one call adds to a size and to a partner. Either row may be 0, for none. */
struct pw_page_traffic {
    uint64_t sent_bytes, received_bytes, partner_messages, partner_bytes;
    uint32_t size, partner;
};

/* Calls with the same traffic as their site's first are only counted. The reader multiplies. */
struct pw_page_repeats {
    _Alignas(64) _Atomic uint64_t count;
    struct pw_page_traffic each; /* set once, before any is counted */
};

struct pw_page_sites {
    _Alignas(64) _Atomic uint32_t site_count;
    _Atomic uint32_t size_count, partner_count, module_count;
    _Alignas(64) struct pw_page_site sites[PW_MAX_SITES];
    struct pw_page_repeats repeats[PW_MAX_SITES]; /* of those */
    struct pw_page_size sizes[PW_MAX_SIZES];
    struct pw_page_partner partners[PW_MAX_PARTNERS];
    struct pw_page_module modules[PW_MAX_SITE_MODULES];
};
