/* Ties a process to the recorder, from its start through forks to its exit.
 *
 * A rank is the process that pwrwrap became and all that it starts. Each of them announces itself,
 * so that its CPU time is the rank's. Only one that uses MPI or regions shares a page. */
#include "common/parts.h"
#include "preload/interposer.h"
#include "preload/stderr.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GOODBYE_DEADLINE_NS (10 * PW_NS_PER_S)

struct pw_page *pw_page;

static struct {
    char socket[PW_SOCKET_NAME_SIZE]; /* empty if there is no recorder */
    pid_t rank_pid;
    long flags;
} recorder;

static bool wrapped;  /* else the library was preloaded by hand */
static bool disowned; /* this is a forked copy of a process that shares a page */
static void (*next_exit)(int);

static void parse_link(const char *text)
{
    size_t length = strcspn(text, ":");
    if (!text[length] || length >= sizeof recorder.socket)
        return;
    char *rest;
    recorder.rank_pid = (pid_t)strtol(text + length + 1, &rest, 10);
    recorder.flags = *rest ? strtol(rest + 1, NULL, 10) : 0;
    memcpy(recorder.socket, text, length);
}

/* Returns the connection, or -1. */
static int deliver(enum pw_message_kind kind, struct pw_header *message, size_t size, int page_fd)
{
    *message = (struct pw_header){PW_LINK_VERSION, kind, recorder.rank_pid};
    int fd = recorder.socket[0] ? pw_link_connect(recorder.socket) : -1;
    if (fd >= 0 && pw_link_send(fd, message, size, page_fd) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

void pw_process_send(enum pw_message_kind kind, struct pw_header *message, size_t size)
{
    int saved = errno;
    int fd = disowned && kind != PW_LOADED ? -1 : deliver(kind, message, size, -1);
    if (fd >= 0)
        close(fd);
    errno = saved;
}

static void announce(void)
{
    struct pw_header message;
    pw_process_send(PW_LOADED, &message, sizeof message);
}

static pid_t spawn_wrapper(int output_fd)
{
    Dl_info self;
    char path[PATH_MAX];
    if (!dladdr((void *)spawn_wrapper, &self) ||
        pw_find_part(PW_PART_WRAPPER, self.dli_fname, path, NULL) < 0)
        return -1;
    pid_t pid;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    int failed =
        posix_spawn(&pid, path, &actions, NULL, (char *[]){path, "--join-parent", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failed ? -1 : pid;
}

/* With LD_PRELOAD alone, pwrwrap is run on this process's behalf, and prints the link. */
static void join_without_wrapper(void)
{
    int ends[2];
    char link[2 * PW_SOCKET_NAME_SIZE] = "";
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t pid = spawn_wrapper(ends[1]);
    close(ends[1]);
    if (pid > 0) {
        TEMP_FAILURE_RETRY(read(ends[0], link, sizeof link - 1));
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    }
    close(ends[0]);
    parse_link(link);
    pw_stderr_keep();
    announce();
}

static int create_page_file(void)
{
    struct rlimit limit; /* growing a file past it, even one in memory, raises SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof *pw_page)
        return -1;
    int fd = memfd_create("pwrwrap", MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, sizeof *pw_page) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static void start_process(void);

static void attach(void)
{
    start_process(); /* another library's constructor may use MPI before ours has run */
    if (!wrapped)
        join_without_wrapper();
    int page_fd = recorder.socket[0] ? create_page_file() : -1;
    if (page_fd < 0)
        return;
    struct pw_page *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, page_fd, 0);
    if (page != MAP_FAILED) {
        struct pw_header message;
        page->region_count = PW_FIRST_USER_REGION;
        page->paused = (recorder.flags & PW_LINK_PAUSED) != 0;
        pw_page = page;
        int fd = deliver(PW_ATTACH, &message, sizeof message, page_fd);
        if (fd >= 0)
            close(fd);
    }
    close(page_fd);
}

bool pw_process_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!disowned)
        pthread_once(&once, attach);
    return pw_page && !disowned;
}

/* The child may be inside a wrapper, which will write to the page. So the page is replaced. */
static void after_fork(void)
{
    pw_stderr_drop();
    if (pw_page) {
        (void)mmap(pw_page, sizeof *pw_page, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
        pw_self = NULL;
        disowned = true;
    }
    announce();
}

static bool is_rank_process(void)
{
    return recorder.socket[0] && getpid() == recorder.rank_pid;
}

/* The node's last rank waits here for the files, since a launcher may kill whatever outlives it. */
static void say_goodbye(void)
{
    static const char lost[] = "pwrwrap: warning: the recorder did not answer; "
                               "pwrwrap-merge recovers what it had saved\n";
    struct pw_header message;
    char text[PW_MAX_REPLY];
    int64_t deadline_ns = pw_now_ns() + GOODBYE_DEADLINE_NS;
    int fd = deliver(PW_GOODBYE, &message, sizeof message, -1);
    int length = -1;
    while (fd >= 0 && (length = pw_link_receive(fd, text, sizeof text, NULL, deadline_ns)) > 0)
        pw_stderr_write(text, (size_t)length);
    if (fd >= 0)
        close(fd);
    if (length < 0 && recorder.flags & PW_LINK_SPEAKS_FOR_NODE)
        pw_stderr_write(lost, sizeof lost - 1);
    recorder.socket[0] = '\0';
}

/* Registered before the loader's own exit handler, so it runs after every destructor. */
static void at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (pw_self)
        pw_regions_close_all(pw_self);
    if (is_rank_process()) {
        fcloseall(); /* the flush that exit is about to do: output must not wait for us */
        say_goodbye();
    }
}

/* Shells leave this way, so a rank that is a script would otherwise look killed. */
PW_EXPORT void _exit(int status) /* NOLINT(bugprone-reserved-identifier) */
{
    if (is_rank_process())
        say_goodbye();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

PW_EXPORT void _Exit(int status) /* NOLINT(bugprone-reserved-identifier) */
{
    _exit(status);
}

__attribute__((constructor)) static void start_process(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    int saved = errno;
    const char *link = getenv(PW_LINK_VARIABLE);
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    wrapped = link != NULL;
    if (wrapped) {
        parse_link(link);
        announce();
        if (is_rank_process())
            pw_stderr_keep();
    }
    pw_hide_missing_calls();
    pthread_atfork(NULL, NULL, after_fork);
    on_exit(at_exit, NULL);
    errno = saved;
}
