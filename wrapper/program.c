#include "wrapper/program.h"

#include "common/install_paths.h"
#include "format/live/gpu_tools.h"
#include "format/live/io_table.h"
#include "wrapper/preloading.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int why_not_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, X_OK) < 0)
        return errno;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static int why_not_on_path(const char *name)
{
    int reason = ENOENT;
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        char path[2 * PATH_MAX];
        int length = (int)strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folders, length ? "/" : "", name);
        int found = why_not_runnable(path);
        if (found == 0)
            return 0;
        if (found == EACCES && access(path, F_OK) == 0)
            reason = EACCES;
        folders += length;
        if (!*folders)
            return reason;
    }
}

int pw_check_program(char *const *program, struct pw_error *error)
{
    const char *name = program[0];
    if (pw_is_launcher(name)) {
        pw_fail(error, 0, "pwrwrap goes after the launcher: %s -n 4 pwrwrap ./app", name);
        return PW_EXIT_OWN_ERROR;
    }
    int reason = strchr(name, '/') ? why_not_runnable(name) : why_not_on_path(name);
    if (reason == 0)
        return 0;
    if (reason == ENOENT && why_not_runnable(name) == 0) /* mpirun alone would have found it */
        pw_fail(error, 0, "cannot run %s: it is not in PATH; write ./%s", name, name);
    else
        pw_fail(error, reason, "cannot run %s", name);
    return reason == ENOENT ? PW_EXIT_NOT_FOUND : PW_EXIT_CANNOT_RUN;
}

static void quote_word(FILE *stream, const char *word)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                "0123456789%+,-./:=@_";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (; *word; word++)
        fprintf(stream, *word == '\'' ? "'\\%c'" : "%c", *word);
    fputc('\'', stream);
}

void pw_quote_command(char *const *words, char *command, size_t size)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    for (size_t i = 0; stream && words[i]; i++) {
        fputs(i ? " " : "", stream);
        quote_word(stream, words[i]);
    }
    if (stream)
        fclose(stream);
    snprintf(command, size, "%.*s%s", (int)size - 4, text ? text : "",
             length > size - 4 ? "..." : "");
    free(text);
}

static int set_list(const char *variable, char *(*edit)(const char *, const char *),
                    const char *entry)
{
    char *list = edit(getenv(variable), entry);
    int result = list ? setenv(variable, list, 1) : -1;
    free(list);
    return result;
}

/* Kokkos takes one tool, and aborts if it is told two. */
static bool has_kokkos_tool(char *const *program)
{
    for (; *program; program++)
        if (strstr(*program, "-kokkos-tools-lib"))
            return true;
    return getenv("KOKKOS_TOOLS_LIBS") || getenv("KOKKOS_PROFILE_LIBRARY");
}

int pw_arrange_preload(char *const *program, const struct pw_options *options,
                       struct pw_error *error)
{
    char path[PATH_MAX];
    if (pw_find_interposer(PW_THIS_PROGRAM, path, error) < 0)
        return -1;
    if (!options->no_kokkos && !has_kokkos_tool(program))
        setenv("KOKKOS_TOOLS_LIBS", path, 1);
    if (options->gpu_kernels)
        setenv(PW_KERNELS_VARIABLE, "1", 1);
    if (options->no_gpu_ranges)
        setenv(PW_NO_RANGES_VARIABLE, "1", 1);
    if (options->no_io)
        setenv(PW_NO_IO_VARIABLE, "1", 1);
    pw_offer_gpu_tools(path, setenv);
    if (set_list("LD_PRELOAD", pw_preload_list, path) < 0 ||
        set_list("ASAN_OPTIONS", pw_list_with, PW_ASAN_OPTION) < 0)
        return pw_fail(error, errno, "cannot set LD_PRELOAD");
    return 0;
}
