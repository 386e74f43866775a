#include "recorder/sockets/page_heads.h"

#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PLACES = 512 };

static size_t head_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

uint32_t pw_page_head_cells(void)
{
    return (uint32_t)((head_size() - offsetof(struct pw_page, cells)) / sizeof(struct pw_cell));
}

static void *reserve(void *start, size_t size)
{
    return mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (start ? MAP_FIXED : 0), -1,
                0);
}

struct pw_page *pw_page_heads_map(struct pw_page_heads *heads, size_t place, struct pw_page *page)
{
    if (!heads->start)
        heads->start = reserve(NULL, PLACES * head_size());
    if (heads->start == MAP_FAILED || place >= PLACES)
        return page;
    /* With an old size of 0, the mapping is copied and not moved. */
    void *head = mremap(page, 0, head_size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                        heads->start + place * head_size());
    if (head != MAP_FAILED)
        return head;
    heads->start = MAP_FAILED; /* it may have left a hole, which others can take */
    return page;
}

void pw_page_heads_unmap(struct pw_page *head)
{
    reserve(head, head_size());
}
