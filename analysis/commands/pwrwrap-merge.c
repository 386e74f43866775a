/* pwrwrap-merge. It needs no MPI, and becomes its MPI build when a launcher starts several. */
#include "analysis/commands/merge_command.h"
#include "common/install_paths.h"
#include "wrapper/launch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MPI_BUILD "pwrwrap-merge-mpi"

/* Whether the parent has the same rank. Then the launcher started a script or a shell, whose other
 * copies may never run a merge, and waiting for them in MPI_Init would hang. */
static bool has_inherited_rank(const struct pw_launch *launch)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", getppid()), *text = NULL;
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    size_t size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_ptr_array_add(variables, text + at);
    g_ptr_array_add(variables, NULL);

    struct pw_launch parents;
    char **own = environ;
    environ = (char **)variables->pdata;
    pw_detect_launch(&parents);
    environ = own;
    return parents.key == launch->key && parents.rank == launch->rank;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct pw_merge_options options = pw_parse_merge_command(argv);
    struct pw_launch launch;
    pw_detect_launch(&launch);
    if (launch.size == 1 || has_inherited_rank(&launch))
        return pw_run_merge_on_each_rank(options, &launch);

    g_autofree char *self = g_file_read_link(PW_THIS_PROGRAM, NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : argv[0]);
    g_autofree char *path = g_build_filename(folder, MPI_BUILD, NULL);
    execv(path, argv);
    return pw_run_merge_on_first_rank(
        &options, &launch, pw_intern_printf(MPI_BUILD " cannot be run: %s", g_strerror(errno)));
}
