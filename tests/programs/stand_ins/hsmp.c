/* Answers for /dev/hsmp, with the milliwatts in that plain file: a line for each socket. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HSMP_IOCTL 0xc02cf800 /* of a message of 44 bytes */

enum { SOCKET_POWER = 4, POWER_LIMIT = 6 };

int ioctl(int fd, unsigned long request, uint32_t *words)
{
    char text[256] = "", *at = text;
    int (*next)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
    if (request != HSMP_IOCTL)
        return next(fd, request, words);
    errno = EINVAL;
    if ((words[0] != SOCKET_POWER && words[0] != POWER_LIMIT) || words[1] != 1 << 16 ||
        (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY || pread(fd, text, sizeof text - 1, 0) < 0)
        return -1;
    for (int socket = 0; socket <= (uint16_t)words[10]; socket++)
        words[2] = (uint32_t)strtoul(at, &at, 10);
    if (words[2] == 0)
        return -1;
    words[2] = words[0] == POWER_LIMIT ? 400000 : words[2];
    return 0;
}
