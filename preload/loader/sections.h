/* sections.h - the parts of an executable or library that the loader leaves in the file. */
#pragma once

#include <stddef.h>

struct pw_file_part {
    const char *bytes;
    size_t size; /* 0 if it is not there */
};

struct pw_file_part pw_map_file(const char *path);
void pw_unmap_file(struct pw_file_part file);

/* One that would take too long to read on every rank counts as missing. */
struct pw_file_part pw_section_named(struct pw_file_part file, const char *name);
