/* pwrwrap: enrols this process with the node's recorder, then becomes the application. */
#include "config.h"

#include "common/file.h"
#include "wrapper/complain.h"
#include "wrapper/join.h"
#include "wrapper/launch.h"
#include "wrapper/options.h"
#include "wrapper/program.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINK_SIZE = 2 * PW_SOCKET_NAME_SIZE };

/* An outer pwrwrap covers this process, unless a new launch has come between. */
static bool is_recorded_already(const struct pw_launch *launch)
{
    char socket[PW_SOCKET_NAME_SIZE];
    const char *link = getenv(PW_LINK_VARIABLE), *key = link ? strrchr(link, ':') : NULL;
    if (!key || (strcmp(launch->launcher, PW_NO_LAUNCHER) != 0 &&
                 strtoull(key + 1, NULL, 16) != launch->key))
        return false;
    snprintf(socket, sizeof socket, "%.*s", (int)strcspn(link, ":"), link);
    int fd = pw_link_connect(socket);
    return fd >= 0 && close(fd) == 0;
}

static void warn_unrecorded(const struct pw_launch *launch, struct pw_error *error)
{
    pw_fail(error, 0, "warning: %s; the program runs unrecorded", error->text);
    pw_complain(launch, PW_THIS_HOST, error->text);
}

/* Returns -1 if the recorder refuses. One that fails only costs the data, and leaves link empty. */
static int enrol(struct pw_join *request, char link[LINK_SIZE], struct pw_error *error)
{
    char socket[PW_SOCKET_NAME_SIZE];
    struct pw_welcome welcome;
    link[0] = '\0';
    if (pw_join(request, socket, &welcome, error) < 0) {
        if (request->options.require_sensors)
            return -1;
        warn_unrecorded(&request->launch, error);
        return 0;
    }
    if (welcome.verdict == PW_REFUSED)
        return pw_fail(error, 0, "%s", welcome.text);
    fputs(welcome.text, stderr);
    int flags = (request->options.start_paused ? PW_LINK_PAUSED : 0) |
                (request->launch.local_rank == 0 ? PW_LINK_SPEAKS_FOR_NODE : 0);
    snprintf(link, LINK_SIZE, "%s:%d:%d:%" PRIx64, socket, request->header.rank_pid, flags,
             request->launch.key);
    return 0;
}

static int prepare(struct pw_join *request, char **program, struct pw_error *error)
{
    char link[LINK_SIZE];
    request->header.rank_pid = getpid();
    pw_quote_command(program, request->command, sizeof request->command);
    if (pw_arrange_preload(program, &request->options, error) < 0 ||
        enrol(request, link, error) < 0)
        return -1;
    return setenv(PW_LINK_VARIABLE, link, 1) < 0 ? pw_fail(error, errno, "setenv") : 0;
}

static int run(struct pw_join *request, char **program)
{
    struct pw_error error;
    int status = pw_check_program(program, &error);
    if (status == 0 && !is_recorded_already(&request->launch) &&
        prepare(request, program, &error) < 0)
        status = PW_EXIT_OWN_ERROR;
    if (status == 0) {
        execvp(program[0], program);
        status = errno == ENOENT ? PW_EXIT_NOT_FOUND : PW_EXIT_CANNOT_RUN;
        pw_fail(&error, errno, "cannot run %s", program[0]);
    }
    pw_complain(&request->launch, PW_THIS_HOST, error.text);
    return status;
}

/* For an application that has only LD_PRELOAD. It is running already, so nothing may stop it. */
static int join_parent(struct pw_join *request)
{
    char link[LINK_SIZE];
    struct pw_error error;
    request->header.rank_pid = getppid();
    struct pw_arguments arguments;
    pw_read_arguments(getppid(), &arguments);
    pw_quote_command(arguments.words, request->command, sizeof request->command);
    if (enrol(request, link, &error) < 0)
        warn_unrecorded(&request->launch, &error);
    else
        fputs(link, stdout);
    return 0;
}

int main(int argc, char **argv)
{
    static struct pw_join request = {.header = {PW_LINK_VERSION, PW_JOIN, 0}};
    static struct pw_command_line line;
    struct pw_error error;
    pw_detect_launch(&request.launch);
    if (pw_parse_command_line(argc, argv, &line, &error) < 0) {
        pw_complain(&request.launch, PW_WHOLE_JOB, error.text);
        return PW_EXIT_OWN_ERROR;
    }
    request.options = line.options;
    if (line.action == PW_RUN)
        return run(&request, line.program);
    if (line.action == PW_JOIN_PARENT)
        return join_parent(&request);
    if (request.launch.rank == 0 && line.action == PW_SHOW_HELP)
        pw_print_help();
    else if (request.launch.rank == 0)
        puts("pwrwrap " PACKAGE_VERSION);
    return 0;
}
