/* page_heads.h - maps the first bytes of many ranks' pages once more, side by side.
 *
 * Pages lie megabytes apart, so each has a page table to itself, and finding it costs a sample as
 * much as reading it. Their heads share one. Starts as zero. */
#pragma once

#include "format/live/page.h"

struct pw_page_heads {
    char *start;
};

/* How many cells lie in a head. */
uint32_t pw_page_head_cells(void);

/* Returns the page itself if it cannot, as beyond the last place. */
struct pw_page *pw_page_heads_map(struct pw_page_heads *heads, size_t place, struct pw_page *page);

/* Its place can then be used again. */
void pw_page_heads_unmap(struct pw_page *head);
