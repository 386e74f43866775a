/* tree.h - the tree of regions, which all threads of a process share. */
#pragma once

#include "preload/interposer.h"

struct pw_region_name {
    const char *text;
    size_t length;
    uint64_t hash;
};

struct pw_region_name pw_region_name(const char *text, size_t length);

/* The name of a user's region that exists. */
struct pw_region_name pw_name_of_region(uint16_t region);

/* Whether it is a user's region with that name. */
static inline bool pw_region_has_text(uint16_t region, const char *text)
{
    return region >= PW_FIRST_USER_REGION &&
           strcmp(&pw_page->names[pw_page->regions[region].name_at], text) == 0;
}

bool pw_region_is_named(uint16_t region, const struct pw_region_name *name);

/* 0 if there is none. */
uint16_t pw_tree_find(uint16_t parent, const struct pw_region_name *name);

/* Finds or adds it. 0 if the tree is too deep there, or has most_regions already. */
uint16_t pw_tree_add(uint16_t parent, const struct pw_region_name *name, uint32_t most_regions);
