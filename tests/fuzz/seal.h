/* seal.h - gives a changed spool good checksums, so that the change reaches the parser proper. */
#pragma once

#include "format/record/folder/spool_entry.h"

#include <string.h>

static inline void pw_seal_entries(unsigned char *data, size_t size)
{
    struct pw_entry_header header;
    for (size_t at = 0; at + sizeof header <= size; at += sizeof header + header.size) {
        memcpy(&header, data + at, sizeof header);
        if (header.size > size - at - sizeof header)
            return;
        header.checksum = pw_entry_checksum(data + at, header.size);
        memcpy(data + at, &header, sizeof header);
    }
}
