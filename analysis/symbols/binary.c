/* libdwfl is not used: it would ask whatever debuginfod server the environment names. */
#include "analysis/symbols/binary.h"

#include "analysis/symbols/debug_info.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/ranges.h"
#include "common/clock.h"
#include "format/record/module_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct file {
    int fd;
    Elf *elf; /* NULL if it is not open */
    int64_t modified_unix_ns;
};

struct pw_binary {
    struct file code, debug; /* either may be missing */
    struct pw_debug_info *info;
    GArray *symbols; /* struct pw_code_range, of a row in names */
    GPtrArray *names;
    GArray *unnamed; /* struct pw_code_range: the unwind entries, and the gaps between them */
};

static struct file open_file(const char *path)
{
    struct stat status;
    struct file file = {-1, NULL, 0};
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return file;
    file.modified_unix_ns = pw_ns_of(status.st_mtim);
    file.fd = open(path, O_RDONLY | O_CLOEXEC);
    file.elf = file.fd < 0 ? NULL : elf_begin(file.fd, ELF_C_READ_MMAP, NULL);
    return file;
}

static void close_file(struct file *file)
{
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    *file = (struct file){-1, NULL, 0};
}

static GPtrArray *paths_in(char *const *folders, const char *name)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (; folders && *folders; folders++)
        g_ptr_array_add(paths, g_build_filename(*folders, name, NULL));
    return paths;
}

/* The file itself, or a copy in one of the folders. */
static struct file find_code(const struct pw_job_module *module, char *const *folders)
{
    g_autofree char *name = g_path_get_basename(module->path);
    g_autoptr(GPtrArray) copies = paths_in(folders, name);
    struct file file = open_file(module->path);
    for (guint i = 0; !file.elf || strcmp(pw_file_identity(file.fd), module->identity) != 0; i++) {
        close_file(&file);
        if (i == copies->len)
            break;
        file = open_file(copies->pdata[i]);
    }
    return file;
}

/* The notes of a debug file need not be where its program headers say. */
static bool belongs(const struct file *debug, const char *identity, GElf_Word checksum)
{
    const void *id;
    ssize_t id_size = debug->elf ? dwelf_elf_gnu_build_id(debug->elf, &id) : -1;
    if (id_size > 0)
        return strcmp(pw_build_identity(id, (size_t)id_size), identity) == 0;
    size_t size = 0;
    const char *bytes = debug->elf ? elf_rawfile(debug->elf, &size) : NULL;
    return bytes && size <= UINT_MAX && crc32(0, (const Bytef *)bytes, (uInt)size) == checksum;
}

static void add_build_id_paths(GPtrArray *paths, const char *identity, char *const *folders)
{
    if (!g_str_has_prefix(identity, PW_BUILD_ID_PREFIX))
        return;
    const char *id = identity + strlen(PW_BUILD_ID_PREFIX);
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", id, id + strnlen(id, 2));
    for (; folders && *folders; folders++)
        g_ptr_array_add(paths, g_build_filename(*folders, name, NULL));
    g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_DIR, name, NULL));
}

/* In the places where gdb looks, and as an unstripped copy in one of the folders. */
static struct file find_debug(const struct pw_job_module *module, Elf *code, char *const *folders)
{
    GElf_Word checksum = 0;
    const char *link = code ? dwelf_elf_gnu_debuglink(code, &checksum) : NULL;
    g_autofree char *home = g_path_get_dirname(module->path);
    g_autofree char *name = g_path_get_basename(module->path);
    g_autoptr(GPtrArray) paths = paths_in(folders, link ? link : name);
    add_build_id_paths(paths, module->identity, folders);
    if (link) {
        g_ptr_array_add(paths, g_build_filename(home, link, NULL));
        g_ptr_array_add(paths, g_build_filename(home, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_DIR, home, link, NULL));
    }
    struct file file = {-1, NULL, 0};
    for (guint i = 0; i < paths->len && !file.elf; i++) {
        file = open_file(paths->pdata[i]);
        if (!belongs(&file, module->identity, checksum))
            close_file(&file);
    }
    return file;
}

/* Of several names for one function, a plain and short one is the likeliest to be known. */
static void add_symbol(struct pw_binary *binary, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (!name || !*name || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
        symbol->st_shndx == SHN_UNDEF || symbol->st_size == 0)
        return;
    int precedence = -(int)(MIN(strspn(name, "_"), 8) * 1000 + strnlen(name, 999));
    PW_APPEND(binary->symbols, struct pw_code_range, symbol->st_value,
              symbol->st_value + symbol->st_size, binary->names->len, precedence);
    g_ptr_array_add(binary->names, (void *)name);
}

/* NULL unless the file has that many bytes to load at the address. */
static const unsigned char *bytes_at(Elf *elf, uint64_t address, uint64_t size)
{
    size_t file_size = 0;
    const char *file = elf ? elf_rawfile(elf, &file_size) : NULL;
    GElf_Phdr header;
    for (int i = 0; file && gelf_getphdr(elf, i, &header); i++) {
        uint64_t distance = address - header.p_vaddr;
        if (header.p_type == PT_LOAD && distance < header.p_filesz &&
            size <= header.p_filesz - distance && header.p_offset <= file_size &&
            header.p_filesz <= file_size - header.p_offset)
            return (const unsigned char *)file + header.p_offset + distance;
    }
    return NULL;
}

static uint64_t plus_distance(uint64_t address, const void *bytes)
{
    int32_t distance;
    memcpy(&distance, bytes, sizeof distance);
    return address + (uint64_t)(int64_t)distance;
}

/* An entry has its size, its parent, and then the distance to its function and that one's length.
 * If those take more than 32 bits, as in a large code model, the function ends with the next. */
static uint64_t end_by_entry(Elf *elf, uint64_t entry, uint64_t start, uint64_t next)
{
    enum { START = 8, LENGTH = 12, END = 16 };
    const unsigned char *bytes = bytes_at(elf, entry, END);
    bool is_usual = bytes && plus_distance(entry + START, bytes + START) == start;
    return is_usual ? MIN(plus_distance(start, bytes + LENGTH), next) : next;
}

/* .eh_frame_hdr lists where each function and its entry start, and survives stripping. Every linker
 * writes it as a count and then pairs of 32-bit distances from itself, in order. */
static void add_unnamed(struct pw_binary *binary, const Elf_Data *data, uint64_t address)
{
    static const unsigned char usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { HEAD = 12, PAIR = 8 };
    if (!data->d_buf || data->d_size < HEAD || memcmp(data->d_buf, usual, sizeof usual) != 0)
        return;
    for (size_t at = HEAD; at + PAIR <= data->d_size; at += PAIR) {
        const char *pair = (const char *)data->d_buf + at;
        bool is_last = at + PAIR + PAIR > data->d_size;
        uint64_t start = plus_distance(address, pair);
        uint64_t next = is_last ? UINT64_MAX : plus_distance(address, pair + PAIR);
        uint64_t end =
            end_by_entry(binary->code.elf, plus_distance(address, pair + PAIR / 2), start, next);
        PW_APPEND(binary->unnamed, struct pw_code_range, start, end);
        if (end < next)
            PW_APPEND(binary->unnamed, struct pw_code_range, end, next);
    }
}

static void read_sections(struct pw_binary *binary, Elf *elf)
{
    size_t section_names;
    if (!elf || elf_getshdrstrndx(elf, &section_names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header))
            continue;
        bool has_symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
        bool has_starts =
            g_strcmp0(elf_strptr(elf, section_names, header.sh_name), ".eh_frame_hdr") == 0;
        Elf_Data *data = has_symbols || has_starts ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; has_symbols && gelf_getsym(data, i, &symbol); i++)
            add_symbol(binary, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name));
        if (has_starts && data)
            add_unnamed(binary, data, header.sh_addr);
    }
}

static const char *why_missing(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return "is not there any more";
    return access(path, R_OK) == 0 ? "has been changed since the run" : "cannot be read";
}

struct pw_binary *pw_binary_open(struct pw_job_module *module, char *const *debug_dirs)
{
    elf_version(EV_CURRENT);
    struct pw_binary *binary = g_new(struct pw_binary, 1);
    *binary = (struct pw_binary){.code = find_code(module, debug_dirs),
                                 .debug = {.fd = -1},
                                 .symbols = PW_ARRAY_OF(struct pw_code_range),
                                 .names = g_ptr_array_new(),
                                 .unnamed = PW_ARRAY_OF(struct pw_code_range)};
    binary->info = binary->code.elf ? pw_debug_info_create(binary->code.elf) : NULL;
    if (!binary->info)
        binary->debug = find_debug(module, binary->code.elf, debug_dirs);
    if (binary->debug.elf)
        binary->info = pw_debug_info_create(binary->debug.elf);
    if (!binary->code.elf && !binary->debug.elf) {
        module->problem = why_missing(module->path);
        pw_binary_destroy(binary);
        return NULL;
    }
    read_sections(binary, binary->code.elf);
    read_sections(binary, binary->debug.elf);
    pw_ranges_sort(binary->symbols);
    pw_ranges_sort(binary->unnamed);
    module->detail = binary->info ? PW_NAMES_AND_LINES : PW_NAMES_ONLY;
    module->built_unix_ns = (binary->code.elf ? binary->code : binary->debug).modified_unix_ns;
    return binary;
}

void pw_binary_destroy(struct pw_binary *binary)
{
    if (!binary)
        return;
    pw_debug_info_destroy(binary->info);
    close_file(&binary->code);
    close_file(&binary->debug);
    g_array_unref(binary->symbols);
    g_array_unref(binary->unnamed);
    g_ptr_array_unref(binary->names);
    g_free(binary);
}

const char *pw_binary_symbol(const struct pw_binary *binary, uint64_t offset)
{
    const struct pw_code_range *range = pw_range_at(binary->symbols, offset);
    return range ? binary->names->pdata[range->what] : NULL;
}

void pw_binary_locate(struct pw_binary *binary, uint64_t offset, GArray *locations)
{
    const char *symbol = pw_binary_symbol(binary, offset);
    guint before = locations->len;
    if (binary->info)
        pw_debug_info_locate(binary->info, offset, symbol, locations);
    if (locations->len > before || !symbol)
        return;
    const char *parent = pw_outlined_from(symbol);
    PW_APPEND(locations, struct pw_location,
              .function = parent ? pw_region_name(parent, 0) : pw_plain_name(symbol),
              .kind = parent ? PW_PARALLEL_REGION : PW_CODE, .function_file = "", .file = "");
}

struct pw_machine_code pw_binary_code(const struct pw_binary *binary, uint64_t offset)
{
    const struct pw_code_range *range = pw_range_at(binary->symbols, offset);
    range = range ? range : pw_range_at(binary->unnamed, offset);
    GElf_Ehdr header;
    if (!range || !gelf_getehdr(binary->code.elf, &header))
        return (struct pw_machine_code){.start = offset};
    uint64_t size = range->end - range->start;
    return (struct pw_machine_code){header.e_machine, range->start,
                                    bytes_at(binary->code.elf, range->start, size), size};
}
