#include "format/live/link.h"

#include "common/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

struct pw_link pw_link_parse(const char *text)
{
    struct pw_link link = {0};
    size_t length = text ? strcspn(text, ":") : 0;
    if (!text || !text[length] || length >= sizeof link.socket)
        return link;
    char *rest;
    memcpy(link.socket, text, length);
    link.rank_pid = (int32_t)strtol(text + length + 1, &rest, 10);
    link.flags = *rest ? (int32_t)strtol(rest + 1, &rest, 10) : 0;
    link.key = *rest ? strtoull(rest + 1, &rest, 16) : 0;
    link.secret = *rest ? strtoull(rest + 1, &rest, 16) : 0;
    link.network = *rest ? strtoull(rest + 1, NULL, 16) : 0;
    return link;
}

void pw_link_format(const struct pw_link *link, char text[PW_LINK_SIZE])
{
    int length =
        snprintf(text, PW_LINK_SIZE, "%s:%d:%d:%" PRIx64 ":%" PRIx64 ":%" PRIx64, link->socket,
                 link->rank_pid, link->flags, link->key, link->secret, link->network);
    if (link->flags & PW_LINK_AUTOMATIC) {
        memset(text + length, '_', (size_t)(PW_LINK_SIZE - 1 - length));
        text[PW_LINK_SIZE - 1] = '\0';
    }
}

int pw_parse_files(const char *text)
{
    return strcasecmp(text, "node") == 0 ? 1 : strcasecmp(text, "rank") == 0 ? 0 : -1;
}

bool pw_is_launcher(const char *program)
{
    static const char *const launchers[] = {
        "mpirun",
        "mpiexec",
        "srun",
        "orterun",
        "prterun",
        "oshrun",
        "aprun",
        "jsrun",
        "ibrun",
        "orted",
        "prted",
        "pmi_proxy",
        "hydra_pmi_proxy",
        "hydra_bstrap_proxy",
    };
    const char *name = basename(program);
    size_t length = strcspn(name, ".");
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (strlen(launchers[i]) == length && strncmp(name, launchers[i], length) == 0)
            return true;
    return false;
}

bool pw_is_own_program(const char *program)
{
    const char *name = basename(program);
    return strcmp(name, "pwrwrap") == 0 || strncmp(name, "pwrwrap-", strlen("pwrwrap-")) == 0;
}

static int discard(int fd)
{
    int saved = errno;
    close(fd);
    errno = saved;
    return -1;
}

/* Returns the size of the address. */
static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + (name[0] != '/'), name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

int pw_link_bind(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd >= 0 && bind(fd, (struct sockaddr *)&address, size) < 0 ? discard(fd) : fd;
}

/* Anybody can take an abstract name once it is free. In a user namespace, the user who made it is
 * root. After a change of user, the name still tells who joined. */
static bool is_trusted(int fd, const char *name)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    const char *user = strncmp(name, "pwrwrap-", strlen("pwrwrap-")) ? NULL : strchr(name, '-') + 1;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    errno = EPERM;
    return peer.uid == geteuid() || peer.uid == 0 || (user && peer.uid == strtoul(user, NULL, 10));
}

/* poll cannot wait for room in a listener's queue, but a connect that blocks does. */
static int connect_once(const char *name, int64_t patience_ns)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    struct timeval patience = {patience_ns / PW_NS_PER_S, patience_ns % PW_NS_PER_S / 1000};
    bool waits = patience_ns >= PW_NS_PER_MS;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (waits ? 0 : SOCK_NONBLOCK), 0);
    if (fd < 0)
        return -1;
    if ((waits && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0) ||
        connect(fd, (struct sockaddr *)&address, size) < 0 || !is_trusted(fd, name))
        return discard(fd);
    return fd;
}

int pw_link_connect_by(const char *name, int64_t deadline_ns)
{
    return (int)TEMP_FAILURE_RETRY(connect_once(name, deadline_ns - pw_now_ns()));
}

int pw_link_connect(const char *name)
{
    return connect_once(name, 0);
}

int pw_link_send(int fd, const void *message, size_t size, int passed_fd)
{
    union control control;
    struct iovec part = {.iov_base = (void *)message, .iov_len = size};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    if (passed_fd >= 0) {
        memset(&control, 0, sizeof control);
        control.header.cmsg_len = CMSG_LEN(sizeof passed_fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof passed_fd);
        packet.msg_control = &control;
        packet.msg_controllen = sizeof control;
    }
    return sendmsg(fd, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -1 : 0;
}

struct pw_header pw_link_header(const struct pw_link *link, enum pw_message_kind kind)
{
    return (struct pw_header){PW_LINK_VERSION, kind, link->secret, getpid()};
}

int pw_link_deliver_by(const struct pw_link *link, enum pw_message_kind kind,
                       struct pw_header *message, size_t size, int passed_fd, int64_t deadline_ns)
{
    *message = pw_link_header(link, kind);
    errno = ENOTCONN;
    int fd = link->socket[0] ? pw_link_connect_by(link->socket, deadline_ns) : -1;
    while (fd >= 0 && pw_link_send(fd, message, size, passed_fd) < 0) {
        if (errno == ETOOMANYREFS) /* the user has too many descriptors on their way */
            errno = EAGAIN;
        if (errno != EAGAIN || pw_now_ns() >= deadline_ns)
            return discard(fd);
        pw_sleep_ms(1);
    }
    return fd;
}

int pw_link_deliver(const struct pw_link *link, enum pw_message_kind kind,
                    struct pw_header *message, size_t size, int passed_fd)
{
    return pw_link_deliver_by(link, kind, message, size, passed_fd,
                              pw_now_ns() + PW_LINK_PATIENCE_NS);
}

int pw_link_extend(const struct pw_link *link, int connection_fd)
{
    struct pw_header message = pw_link_header(link, PW_LISTEN);
    int fd = pw_link_bind(link->socket);
    if (fd < 0)
        return errno == EADDRINUSE ? 0 : -1;
    if (listen(fd, SOMAXCONN) < 0 || pw_link_send(connection_fd, &message, sizeof message, fd) < 0)
        return discard(fd);
    return close(fd);
}

void pw_link_file(const char *output, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s/.%.*s", PATH_MAX - PW_SOCKET_NAME_SIZE - 2,
             *output ? output : ".", PW_SOCKET_NAME_SIZE - 1, name);
}

void pw_link_tell(const struct pw_link *link, enum pw_message_kind kind, int passed_fd)
{
    struct pw_header message;
    int fd = pw_link_deliver(link, kind, &message, sizeof message, passed_fd);
    if (fd >= 0)
        close(fd);
}

static int wait_readable(int fd, int64_t deadline_ns)
{
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    int ready;
    do {
        int64_t left_ns = deadline_ns - pw_now_ns();
        ready = poll(&watched, 1, left_ns > 0 ? (int)(left_ns / PW_NS_PER_MS) + 1 : 0);
    } while (ready < 0 && errno == EINTR);
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0 ? 0 : -1;
}

int pw_link_receive(int fd, void *message, size_t size, int *passed_fd, int64_t deadline_ns)
{
    union control control;
    struct iovec part = {.iov_base = message, .iov_len = size};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    if (passed_fd) {
        *passed_fd = -1;
        packet.msg_control = &control;
        packet.msg_controllen = sizeof control;
    }
    if (wait_readable(fd, deadline_ns) < 0)
        return -1;
    ssize_t received = recvmsg(fd, &packet, MSG_CMSG_CLOEXEC);
    if (received > 0 && passed_fd && CMSG_FIRSTHDR(&packet))
        memcpy(passed_fd, CMSG_DATA(&control.header), sizeof *passed_fd);
    return (int)received;
}
