#include "preload/process.h"

#include "common/namespaces.h"
#include "format/live/containers.h"
#include "preload/stderr.h"
#include "preload/unwrapped.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GOODBYE_DEADLINE_NS (10 * PW_NS_PER_S)
/* For the messages of every fork and exit. Without them, CPU time is only counted later. */
#define BRIEF_PATIENCE_NS (100 * PW_NS_PER_MS)

static struct pw_link recorder;
static bool may_join; /* no pwrwrap has joined for this process: it has LD_PRELOAD alone */
static pid_t own_pid; /* the child of a vfork, which shares these variables, has another */
static bool is_forked, starts_paused, has_page, has_lost_message, is_ending;
static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static void (*next_exit)(int);

const struct pw_link *pw_process_link(void)
{
    return &recorder;
}

static const char *own_program(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *program = (const char *)getauxval(AT_EXECFN);
    return program ? program : "";
}

/* In a new pid namespace another process may have the same number. The recorder can tell. */
static bool is_rank_process(void)
{
    return recorder.socket[0] && !is_forked && getpid() == recorder.rank_pid;
}

int pw_process_rank_stderr(void)
{
    return is_rank_process() ? pw_stderr_fd() : -1;
}

static int deliver(enum pw_message_kind kind, struct pw_header *message, size_t size, int passed_fd,
                   int64_t patience_ns)
{
    return pw_deliver_from_anywhere(&recorder, kind, message, size, passed_fd,
                                    pw_now_ns() + patience_ns);
}

/* Returns 0 or an errno. A recorder that has let one message wait in vain delays no other. */
static int send_message(enum pw_message_kind kind, struct pw_header *message, size_t size,
                        int passed_fd, bool waits_until_read)
{
    char nothing;
    int fd = deliver(kind, message, size, passed_fd, has_lost_message ? 0 : PW_LINK_PATIENCE_NS);
    if (fd < 0) {
        has_lost_message |= errno == EAGAIN;
        return errno;
    }
    if (waits_until_read)
        pw_link_receive(fd, &nothing, 1, NULL, pw_now_ns() + PW_LINK_PATIENCE_NS);
    close(fd);
    return 0;
}

void pw_process_send_fd(enum pw_message_kind kind, struct pw_header *message, size_t size,
                        int passed_fd)
{
    int saved = errno;
    send_message(kind, message, size, passed_fd, false);
    errno = saved;
}

void pw_process_send(enum pw_message_kind kind, struct pw_header *message, size_t size)
{
    pw_process_send_fd(kind, message, size, -1);
}

void pw_process_tell_finalizing(void)
{
    struct pw_header message;
    if (recorder.flags & PW_LINK_SPEAKS_FOR_NODE)
        pw_process_send(PW_FINALIZING, &message, sizeof message);
}

static void warn(const char *text, size_t length)
{
    if (!(recorder.flags & PW_LINK_SILENT))
        pw_stderr_write(text, length);
}

/* For a loss that the recorder cannot be told of. */
static void warn_of_missing(const char *why)
{
    char text[PW_MAX_REPLY];
    int length = snprintf(text, sizeof text,
                          "pwrwrap: warning: the regions and MPI calls of %.256s are not "
                          "recorded: %s\n",
                          own_program(), why);
    if (!is_rank_process())
        pw_stderr_keep();
    warn(text, (size_t)length);
    if (!is_rank_process())
        pw_stderr_drop();
}

void pw_process_tell_unrecorded(enum pw_unrecorded_cause cause, int errnum, const char *program,
                                bool takes_our_place)
{
    char text[PW_MAX_REPLY];
    bool speaks = takes_our_place && is_rank_process();
    size_t length = pw_tell_unrecorded(&recorder, cause, errnum, program, speaks ? text : NULL);
    if (length > 0)
        warn(text, length);
}

static void announce(void)
{
    if (!recorder.socket[0])
        return;
    int saved = errno;
    struct pw_loaded message = {.root = pw_root_id()};
    int proc_fd = recorder.flags & PW_LINK_PASSES_PROC
                      ? open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                      : -1;
    int fd = deliver(PW_LOADED, &message.header, sizeof message, proc_fd,
                     is_rank_process() ? PW_LINK_PATIENCE_NS : BRIEF_PATIENCE_NS);
    if (fd >= 0)
        close(fd);
    if (proc_fd >= 0)
        close(proc_fd);
    errno = saved;
}

void pw_process_announce_vfork(void)
{
    if (getpid() != own_pid)
        announce();
}

/* NULL on failure. Else the caller closes *fd. */
static struct pw_page *create_page(bool has_histories, int *fd)
{
    struct rlimit limit; /* growing a file past it, even one in memory, raises SIGXFSZ */
    size_t size = pw_page_size(has_histories);
    errno = EFBIG;
    if ((getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) ||
        (*fd = memfd_create("pwrwrap", MFD_CLOEXEC)) < 0)
        return NULL;
    struct pw_page *page = ftruncate(*fd, (off_t)size) < 0
                               ? MAP_FAILED
                               : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (page == MAP_FAILED) {
        close(*fd);
        return NULL;
    }
    page->has_histories = has_histories;
    page->region_count = PW_FIRST_USER_REGION;
    page->paused = page->started_paused = starts_paused;
    page->is_forked = is_forked;
    return page;
}

static void start_process(void);

static void attach(void)
{
    start_process(); /* another library's constructor may use MPI before ours has run */
    if (may_join) {
        may_join = is_forked = false;
        recorder = pw_join_unwrapped();
        starts_paused = recorder.flags & PW_LINK_PAUSED;
        pw_stderr_keep();
        announce();
    }
    if (!recorder.socket[0])
        return;
    int page_fd;
    struct pw_page *page = recorder.flags & PW_LINK_SAMPLED ? create_page(true, &page_fd) : NULL;
    if (!page && !(page = create_page(false, &page_fd))) {
        pw_process_tell_unrecorded(PW_NO_PAGE, errno, own_program(), false);
        return;
    }
    pw_own_clock_offset_ns = page->has_histories ? pw_clock_offset_ns() : 0;
    page->io.is_all_there_is = is_ending;
    pw_page = page;
    has_page = true;
    if (!is_forked)
        pw_io_move_to_page();
    struct pw_header message;
    bool may_have_resumed = is_forked && starts_paused; /* its parent; the recorder knows */
    if (send_message(PW_ATTACH, &message, sizeof message, page_fd, may_have_resumed) ==
            ECONNREFUSED &&
        pw_network_id() && pw_network_id() != recorder.network)
        warn_of_missing("it is in another network namespace than the recorder; keep the host's");
    close(page_fd);
}

struct pw_thread *pw_process_add_thread(void)
{
    int saved = errno;
    if (pthread_once(&attach_once, attach) == 0 && has_page)
        pw_thread_start();
    errno = saved;
    return pw_self;
}

/* The child may be inside a wrapper, which will write to its parent's page. So that is replaced by
 * memory that nobody reads, and the child's own page goes elsewhere. */
static void after_fork(void)
{
    int saved = errno;
    pw_stderr_drop();
    if (has_page) {
        starts_paused = pw_page->paused;
        (void)mmap(pw_page, pw_page_size(pw_page->has_histories), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    }
    pw_threads_after_fork();
    pw_faults_after_fork();
    attach_once = (pthread_once_t)PTHREAD_ONCE_INIT;
    own_pid = getpid();
    is_forked = true;
    has_page = has_lost_message = false;
    announce();
    errno = saved;
}

static int tell_of_exit(int status, int64_t patience_ns)
{
    struct pw_exiting message = {.ticks = pw_ticks(),
                                 .cpu_ns = pw_clock_ns(CLOCK_PROCESS_CPUTIME_ID),
                                 .status = status,
                                 .has_lost_message = has_lost_message};
    return deliver(PW_EXITING, &message.header, sizeof message, -1, patience_ns);
}

/* The node's last rank waits here for the files, since a launcher may kill whatever outlives it. */
static void say_goodbye(int status)
{
    static const char lost[] = "pwrwrap: warning: the recorder did not answer; "
                               "pwrwrap-merge recovers what it had saved\n";
    char text[PW_MAX_REPLY];
    int64_t deadline_ns = pw_now_ns() + GOODBYE_DEADLINE_NS;
    int fd = tell_of_exit(status, GOODBYE_DEADLINE_NS);
    int length = -1;
    bool speaks = recorder.flags & PW_LINK_SPEAKS_FOR_NODE;
    while (fd >= 0 && (length = pw_link_receive(fd, text, sizeof text, NULL, deadline_ns)) > 0) {
        speaks = true;
        if (text[0])
            warn(text, (size_t)length);
    }
    if (fd >= 0)
        close(fd);
    bool was_taken_over = fd < 0 && recorder.flags & PW_LINK_AUTOMATIC; /* by a pwrwrap inside */
    if (length < 0 && (speaks || has_lost_message) && !was_taken_over)
        warn(lost, sizeof lost - 1);
}

static void end_process(int status)
{
    if (!recorder.socket[0] || getpid() != own_pid)
        return;
    if (pw_page)
        pw_page->has_exited = true;
    if (is_rank_process()) {
        say_goodbye(status);
    } else {
        int fd = tell_of_exit(status, BRIEF_PATIENCE_NS);
        if (fd >= 0)
            close(fd);
        else if (has_lost_message)
            warn_of_missing("the recorder is held up");
    }
    recorder.socket[0] = '\0';
}

/* Registered before the loader's own exit handler, so it runs after every destructor. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    if (pw_self)
        pw_thread_close_regions(pw_self);
    is_ending = true;
    if (!has_page && is_rank_process() && pw_io_is_worth_a_page())
        pw_thread();
    if (has_page)
        pw_io_locate_callers();
    if (is_rank_process())
        fcloseall(); /* the flush that exit is about to do: output must not wait for us */
    end_process(status);
}

/* Shells leave this way, so a rank that is a script would otherwise look killed. */
PW_EXPORT void _exit(int status) /* NOLINT(bugprone-reserved-identifier) */
{
    end_process(status);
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
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    recorder = pw_link_at_start(&may_join);
    own_pid = getpid();
    starts_paused = recorder.flags & PW_LINK_PAUSED;
    if (!pw_is_container_runtime(own_program()))
        pw_spare_use(&recorder);
    announce();
    if (is_rank_process())
        pw_stderr_keep();
    pthread_atfork(NULL, NULL, after_fork);
    on_exit(at_exit, NULL);
    errno = saved;
}
