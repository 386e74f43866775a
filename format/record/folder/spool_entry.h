/* spool_entry.h - the framing that the spool's writer and reader share. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

#define PW_ENTRY_MAGIC "PWSP"

enum pw_entry_kind {
    PW_ENTRY_NODE, /* the run, then the node */
    PW_ENTRY_SOCKET,
    /* Its snapshots replace those of the same and later strata, or of another level. */
    PW_ENTRY_RANK,
    /* These hold a series: its spans and times, then its values to the end. The rows replace those
     * of the same and later times, or all if `whole` is set. */
    PW_ENTRY_SOCKET_TIMELINE,
    PW_ENTRY_SOCKET_INTERVALS,
    PW_ENTRY_RANK_TIMELINE,
    PW_ENTRY_RANK_INTERVALS,
    PW_ENTRY_NODE_TIMELINE, /* which comes whole whenever the node has gained a column */
    PW_ENTRY_GPU_SERIES,    /* `socket` is the domain, and `rank_index` says which series */
};

struct pw_entry_header {
    char magic[4];
    uint32_t checksum; /* CRC-32 of all that follows, to the end of the entry */
    uint32_t size;     /* of what follows the header */
    uint16_t version, kind;
    uint16_t socket, rank_index;
    uint32_t whole;
};

static inline uint32_t pw_entry_checksum(const unsigned char *entry, uint32_t size)
{
    size_t skipped = offsetof(struct pw_entry_header, size);
    return (uint32_t)crc32_z(0, entry + skipped, sizeof(struct pw_entry_header) - skipped + size);
}
