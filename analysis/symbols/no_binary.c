/* binary.h, for a build without libdw. */
#include "analysis/symbols/binary.h"

struct pw_binary *pw_binary_open(struct pw_job_module *module, char *const *debug_dirs)
{
    (void)debug_dirs;
    module->problem = "cannot be read, since pwrwrap was built without libdw";
    return NULL;
}

void pw_binary_destroy(struct pw_binary *binary)
{
    (void)binary;
}

void pw_binary_locate(struct pw_binary *binary, uint64_t offset, GArray *locations)
{
    (void)binary;
    (void)offset;
    (void)locations;
}

const char *pw_binary_symbol(const struct pw_binary *binary, uint64_t offset)
{
    (void)binary;
    (void)offset;
    return NULL;
}

struct pw_machine_code pw_binary_code(const struct pw_binary *binary, uint64_t offset)
{
    (void)binary;
    return (struct pw_machine_code){.start = offset};
}
