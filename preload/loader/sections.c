#include "preload/loader/sections.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SECTION_BYTES = 32 << 20 };

struct pw_file_part pw_map_file(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct pw_file_part){0};
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return bytes == MAP_FAILED ? (struct pw_file_part){0} : (struct pw_file_part){bytes, size};
}

void pw_unmap_file(struct pw_file_part file)
{
    if (file.size > 0)
        munmap((void *)file.bytes, file.size);
}

static bool is_inside(struct pw_file_part file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset;
}

struct pw_file_part pw_section_named(struct pw_file_part file, const char *name)
{
    const ElfW(Ehdr) *header = (const void *)file.bytes;
    if (file.size < sizeof *header || header->e_shstrndx >= header->e_shnum ||
        !is_inside(file, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return (struct pw_file_part){0};
    const ElfW(Shdr) *sections = (const void *)(file.bytes + header->e_shoff);
    size_t name_size = strlen(name) + 1;
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        uint64_t name_at = sections[header->e_shstrndx].sh_offset + section->sh_name;
        if (is_inside(file, name_at, name_size) &&
            memcmp(file.bytes + name_at, name, name_size) == 0 &&
            section->sh_size <= LARGEST_SECTION_BYTES &&
            is_inside(file, section->sh_offset, section->sh_size))
            return (struct pw_file_part){file.bytes + section->sh_offset, section->sh_size};
    }
    return (struct pw_file_part){0};
}
