#include "preload/sites/sites.h"

#include "preload/sites/modules.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    ROWS_PER_CLAIM = 4, /* two whole cache lines, so that threads share none */
    MOST_LAYERS = 8,
    /* As the page fills, a place stops being told apart by region, and then from other places. */
    MAX_REGION_SITES = 1024,
    MAX_NAMED_SITES = 2048,
};

void pw_sites_start(struct pw_thread *thread)
{
    int saved = errno;
    struct pw_thread_sites *sites = mmap(NULL, sizeof *sites, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sites != MAP_FAILED) {
        madvise(sites, sizeof *sites, MADV_NOHUGEPAGE);
        thread->site = &sites->all[sites->count++];
        thread->site->shared = &sites->unshared;
        thread->sites = sites;
    }
    errno = saved;
}

uint32_t pw_claim_row(struct pw_row_claim *claim, _Atomic uint32_t *count, uint32_t limit)
{
    if (claim->next == claim->limit) {
        uint32_t first = *count;
        do {
            if (first + ROWS_PER_CLAIM > limit)
                return 0;
        } while (!atomic_compare_exchange_weak(count, &first, first + ROWS_PER_CLAIM));
        *claim = (struct pw_row_claim){first ? first : 1, first + ROWS_PER_CLAIM};
    }
    return claim->next < limit ? claim->next++ : 0;
}

static uint16_t *slot_of(struct pw_thread_sites *sites, uint64_t key)
{
    size_t at = pw_slot_of(key, PW_SITE_SLOT_BITS);
    while (sites->slots[at] && sites->all[sites->slots[at]].key != key)
        at = (at + 1) % (1 << PW_SITE_SLOT_BITS);
    return &sites->slots[at];
}

/* With no row in the page, as yet. */
static struct pw_call_site *add(struct pw_thread_sites *sites, uint16_t *slot, uint64_t key,
                                enum pw_call call, bool is_fortran)
{
    struct pw_call_site *site = &sites->all[ *slot = (uint16_t)sites->count++];
    *site = (struct pw_call_site){key, &sites->unshared, .call = (uint16_t)call,
                                  .is_fortran = is_fortran};
    return site;
}

static void publish(struct pw_call_site *site, uint32_t row, const char *address, uint16_t cell)
{
    struct pw_page_site *shared = &pw_page->sites.sites[row];
    if (address)
        pw_locate_code(address - 1, &shared->module, &shared->offset);
    shared->cell = cell;
    shared->call = site->call;
    site->shared = shared;
    site->index = (uint16_t)row;
}

static uint32_t claim_site(struct pw_thread_sites *sites, uint32_t limit)
{
    return pw_claim_row(&sites->site_claim, &pw_page->sites.site_count, limit);
}

static struct pw_call_site *pooled(struct pw_thread_sites *sites, enum pw_call call,
                                   bool is_fortran)
{
    uint16_t *slot = &sites->pooled[is_fortran][call];
    if (*slot)
        return &sites->all[*slot];
    struct pw_call_site *site = add(sites, slot, 0, call, is_fortran);
    uint32_t row = claim_site(sites, PW_MAX_SITES);
    if (row)
        publish(site, row, NULL, 0);
    else
        pw_note_fault(PW_FAULT_PAGE_FULL, NULL);
    return site;
}

/* While paused, a call's peers and persistent requests are still followed, but nothing is kept. */
static struct pw_call_site *unrecorded(struct pw_thread_sites *sites, enum pw_call call,
                                       bool is_fortran)
{
    uint16_t *slot = &sites->unrecorded[is_fortran][call];
    return *slot ? &sites->all[*slot] : add(sites, slot, 0, call, is_fortran);
}

static uint64_t key_in_cell(const void *address, uint16_t cell)
{
    return (uintptr_t)address ^ (uint64_t)cell << 48;
}

/* The key of a layer, and of a site that is not tied to a region. */
static uint64_t key_in_any_region(const void *address, enum pw_call call)
{
    return ~key_in_cell(address, (uint16_t)call);
}

static PW_COLD struct pw_call_site *learn(struct pw_thread_sites *sites, struct pw_origin origin,
                                          uint16_t cell, enum pw_call call, bool is_fortran)
{
    int saved = errno;
    struct pw_layer layer = is_fortran ? (struct pw_layer){0} : pw_layer_at(origin);
    uint32_t row = cell && !layer.size ? claim_site(sites, MAX_REGION_SITES) : 0;
    uint64_t key =
        row ? key_in_cell(origin.address, cell) : key_in_any_region(origin.address, call);
    cell = row ? cell : 0;
    row = row || layer.size ? row : claim_site(sites, MAX_NAMED_SITES);
    struct pw_call_site *site = row || layer.size
                                    ? add(sites, slot_of(sites, key), key, call, is_fortran)
                                    : pooled(sites, call, is_fortran);
    site->layer = layer;
    if (row)
        publish(site, row, origin.address, cell);
    errno = saved;
    return site;
}

static bool may_name_more(const struct pw_thread_sites *sites)
{
    const struct pw_row_claim *claim = &sites->site_claim;
    uint32_t next = claim->next < claim->limit ? claim->next : pw_page->sites.site_count;
    return sites->count < PW_MAX_OWN_SITES && next < MAX_NAMED_SITES;
}

/* The result may be a layer. */
static struct pw_call_site *find(struct pw_thread_sites *sites, struct pw_origin origin,
                                 uint16_t cell, enum pw_call call, bool is_fortran)
{
    uint16_t index = *slot_of(sites, key_in_cell(origin.address, cell));
    if (index || (index = *slot_of(sites, key_in_any_region(origin.address, call))))
        return &sites->all[index];
    return may_name_more(sites) ? learn(sites, origin, cell, call, is_fortran)
                                : pooled(sites, call, is_fortran);
}

struct pw_call_site *pw_site_of(struct pw_thread_sites *sites, struct pw_origin *origin,
                                uint16_t cell, enum pw_call call, bool is_fortran)
{
    if (pw_page->cells[cell].region == PW_REGION_PAUSED)
        return unrecorded(sites, call, is_fortran);
    for (int depth = 0; depth < MOST_LAYERS; depth++) {
        struct pw_call_site *site = find(sites, *origin, cell, call, is_fortran);
        if (!site->layer.size)
            return site;
        *origin = pw_origin_of_layer(*origin, site->layer);
    }
    return pooled(sites, call, is_fortran);
}
