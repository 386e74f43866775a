#include "preload/io/descriptors.h"

#include "preload/interposer.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REMEMBERED_FDS = 65536 };
enum state { UNKNOWN, OPENED_BY_NAME, A_FILE, NO_FILE };

static _Atomic uint8_t states[REMEMBERED_FDS];

static enum state state_of(int fd)
{
    return fd >= 0 && fd < REMEMBERED_FDS ? atomic_load_explicit(&states[fd], memory_order_relaxed)
                                          : UNKNOWN;
}

/* Only a change is stored, so that a loop that closes every number touches no memory. */
static void set_state(int fd, enum state state)
{
    if (fd >= 0 && fd < REMEMBERED_FDS && state_of(fd) != state)
        atomic_store_explicit(&states[fd], state, memory_order_relaxed);
}

static PW_COLD bool find_out(int fd)
{
    struct stat status;
    int saved = errno;
    bool is_open = fstat(fd, &status) == 0;
    errno = saved;
    if (!is_open)
        return false;
    bool is_file = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) || S_ISCHR(status.st_mode) ||
                   fd <= STDERR_FILENO;
    set_state(fd, is_file ? A_FILE : NO_FILE);
    return is_file;
}

bool pw_fd_is_file(int fd)
{
    enum state state = state_of(fd);
    return state == A_FILE || (state != NO_FILE && fd >= 0 && find_out(fd));
}

bool pw_fd_is_known_file(int fd)
{
    return state_of(fd) == A_FILE || state_of(fd) == OPENED_BY_NAME;
}

void pw_fd_note_opened(int fd)
{
    set_state(fd, OPENED_BY_NAME);
}

void pw_fd_forget(int fd)
{
    set_state(fd, UNKNOWN);
}
