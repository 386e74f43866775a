#include "format/link.h"

#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, PW_SOCKET_NAME_SIZE);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int discard(int fd)
{
    int saved = errno;
    close(fd);
    errno = saved;
    return -1;
}

int pw_link_bind(const char *name)
{
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    int fd = open_socket();
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, length) < 0)
        return discard(fd);
    return fd;
}

int pw_link_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    int fd = open_socket();
    if (fd >= 0 && (connect(fd, (struct sockaddr *)&address, length) < 0 || pw_link_peer(fd) < 0))
        return discard(fd);
    return fd;
}

int pw_link_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return -1;
    if (peer.uid != geteuid()) {
        errno = EPERM;
        return -1;
    }
    return peer.pid;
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
    return sendmsg(fd, &packet, MSG_NOSIGNAL) < 0 ? -1 : 0;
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
