/* Tells the user if MPI is linked into the program itself, where no call can be intercepted. */
#include "preload/loader/sections.h"
#include "preload/mpi/bindings.h"
#include "preload/process.h"
#include "preload/symbols.h"

#include <errno.h>

/* For a stripped program, an error message of Open MPI and one of MPICH and its descendants. */
static const struct sign {
    const char *section, *text;
} signs[] = {
    {".strtab", PW_MARK_OF_MPI},
    {".rodata", "ompi_mpi_init: "},
    {".rodata", "Invalid MPI_Request"},
};

static bool program_holds_mpi(void)
{
    struct pw_file_part file = pw_map_file("/proc/self/exe");
    bool is_found = false;
    for (size_t i = 0; i < sizeof signs / sizeof *signs && !is_found; i++) {
        struct pw_file_part section = pw_section_named(file, signs[i].section);
        is_found = section.size > 0 &&
                   memmem(section.bytes, section.size, signs[i].text, strlen(signs[i].text));
    }
    pw_unmap_file(file);
    return is_found;
}

__attribute__((constructor)) static void look_for_static_mpi(void)
{
    int saved = errno;
    if (!pw_find_symbol(PW_MARK_OF_MPI) && program_holds_mpi() && pw_thread())
        pw_note_fault(PW_FAULT_STATIC_MPI, NULL);
    errno = saved;
}
