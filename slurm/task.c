#include "slurm/task.h"

#include "common/install_paths.h"
#include "common/quantity.h"
#include "format/live/link.h"
#include "slurm/folders.h"
#include "wrapper/preloading.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BATCH_STEP UINT32_C(0xfffffffb)
#define EXTERN_STEP UINT32_C(0xfffffffc)
#define INTERACTIVE_STEP UINT32_C(0xfffffffa)

static char **environment_of(spank_t spank)
{
    char **entries = NULL;
    spank_get_item(spank, S_JOB_ENV, &entries);
    return entries;
}

/* NULL if it is unset or empty. It lasts until the environment is next changed. */
static const char *variable(spank_t spank, const char *name)
{
    return pw_variable_in(environment_of(spank), name);
}

/* Takes the list. */
static bool set_list(spank_t spank, const char *name, char *list)
{
    bool is_set = list && (*list ? spank_setenv(spank, name, list, 1)
                                 : spank_unsetenv(spank, name)) == ESPANK_SUCCESS;
    free(list);
    return is_set;
}

static bool set_folder(spank_t spank, const char *name, const char *pattern)
{
    char here[PATH_MAX];
    return set_list(spank, name,
                    pw_expand_folder(pattern, environment_of(spank), getcwd(here, sizeof here)));
}

static bool choose_folders(spank_t spank, const struct pw_site *site, bool is_script)
{
    const char *run = variable(spank, PW_RUN_FOLDER_VARIABLE);
    if (run)
        return set_folder(spank, "PWRWRAP_OUTPUT", run);
    const char *job = variable(spank, PW_JOB_FOLDER_VARIABLE);
    if (variable(spank, PW_STEPS_VARIABLE) && !(job && is_script))
        return true;
    const char *pattern = job ? job : site->output;
    if (!pattern && is_script) {
        pattern = PW_DEFAULT_STEPS_PATTERN;
        spank_setenv(spank, PW_JOB_FOLDER_VARIABLE, pattern, 1);
    }
    return !pattern || set_folder(spank, PW_STEPS_VARIABLE, pattern);
}

static int find_interposer(char path[PATH_MAX], struct pw_error *error)
{
    Dl_info self = {.dli_fname = ""};
    char wrapper[PATH_MAX];
    dladdr((void *)find_interposer, &self);
    if (pw_install_path(PW_WRAPPER_FILE, self.dli_fname, wrapper, error) < 0 ||
        pw_find_interposer(wrapper, path, error) < 0)
        return -1;
    return access(path, R_OK) < 0 ? pw_fail(error, errno, "cannot read %s", path) : 0;
}

/* Whether the task's program, if it is given as a path, is one that no loader will start. */
static bool is_static(const char *program)
{
    Elf64_Ehdr file;
    Elf64_Phdr segment = {0};
    int fd = strchr(program, '/') ? open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_elf = read(fd, &file, sizeof file) == sizeof file &&
                  memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 &&
                  file.e_ident[EI_CLASS] == ELFCLASS64;
    for (size_t i = 0; is_elf && i < file.e_phnum && segment.p_type != PT_INTERP; i++)
        is_elf =
            pread(fd, &segment, sizeof segment, (off_t)(file.e_phoff + i * sizeof segment)) > 0;
    close(fd);
    return is_elf && segment.p_type != PT_INTERP;
}

static int check_program(spank_t spank, struct pw_error *error)
{
    int count = 0;
    char **words = NULL;
    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    if (count > 0 && is_static(words[0]))
        return pw_fail(error, 0, "%s is static, and needs pwrwrap in front of it", words[0]);
    return 0;
}

static int turn_on(spank_t spank, const struct pw_site *site, int flags, struct pw_error *error)
{
    char path[PATH_MAX], link[PW_LINK_SIZE];
    if (find_interposer(path, error) < 0 || check_program(spank, error) < 0)
        return -1;
    pw_link_format(&(struct pw_link){.flags = flags}, link);
    if (choose_folders(spank, site, !(flags & PW_LINK_NEXT_IS_RANK)) &&
        spank_setenv(spank, PW_LINK_VARIABLE, link, 1) == ESPANK_SUCCESS &&
        set_list(spank, "ASAN_OPTIONS",
                 pw_list_with(variable(spank, "ASAN_OPTIONS"), PW_ASAN_OPTION)) &&
        set_list(spank, "LD_PRELOAD", pw_preload_list(variable(spank, "LD_PRELOAD"), path)))
        return 0;
    return pw_fail(error, 0, "cannot change the task's environment");
}

/* A step or job that is started from a profiled one inherits its variables. */
static void turn_off(spank_t spank)
{
    if (pw_link_parse(variable(spank, PW_LINK_VARIABLE)).flags & PW_LINK_AUTOMATIC &&
        set_list(spank, "LD_PRELOAD", pw_preload_list(variable(spank, "LD_PRELOAD"), NULL)))
        spank_unsetenv(spank, PW_LINK_VARIABLE);
}

void pw_prepare_task(spank_t spank, const struct pw_site *site)
{
    uint32_t step = EXTERN_STEP, task = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
    if (step == EXTERN_STEP)
        return;
    /* Also for a job that runs pwrwrap by itself. */
    if (site->has_node_files && !variable(spank, PW_FILES_VARIABLE))
        spank_setenv(spank, PW_FILES_VARIABLE, "node", 1);
    const char *requested = variable(spank, PW_WISH_VARIABLE);
    bool is_requested = requested && pw_parse_switch(requested) > 0;
    if (requested ? !is_requested
                  : !pw_site_profiles(site, variable(spank, "SLURM_JOB_PARTITION"))) {
        turn_off(spank);
        return;
    }
    struct pw_error error;
    bool is_script = step == BATCH_STEP || step == INTERACTIVE_STEP;
    int flags = PW_LINK_AUTOMATIC | (is_script ? 0 : PW_LINK_NEXT_IS_RANK) |
                (is_requested ? 0 : PW_LINK_SILENT);
    if (turn_on(spank, site, flags, &error) == 0)
        return;
    turn_off(spank);
    if (is_requested && task == 0)
        dprintf(STDERR_FILENO, "pwrwrap: warning: %s; the program runs unrecorded\n", error.text);
}
