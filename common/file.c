#include "common/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int pw_pread_text(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length > 0 ? length : 0] = '\0';
    return (int)length;
}

int pw_read_text(int dir_fd, const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int length = pw_pread_text(fd, text, size);
    int saved = errno;
    close(fd);
    errno = saved;
    return length;
}

int pw_parse_u64(const char *text, uint64_t *value)
{
    const char *spaces = " \t\r\n";
    char *end;
    text += strspn(text, spaces);
    errno = 0;
    uint64_t parsed = strtoull(text, &end, 10);
    if (errno || !isdigit((unsigned char)*text) || end[strspn(end, spaces)]) {
        errno = EINVAL;
        return -1;
    }
    *value = parsed;
    return 0;
}

int pw_pread_u64(int fd, uint64_t *value)
{
    char text[32];
    return pw_pread_text(fd, text, sizeof text) < 0 ? -1 : pw_parse_u64(text, value);
}

const char *pw_stat_field(const char *line, enum pw_stat_field field)
{
    /* The second field is the program's name, which may hold spaces and brackets. */
    const char *at = strrchr(line, ')');
    for (int number = 2; at && number < (int)field; number++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

void pw_read_arguments(int pid, struct pw_arguments *arguments)
{
    char path[64], **word = arguments->words;
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    int length = pw_read_text(AT_FDCWD, path, arguments->text, sizeof arguments->text);
    for (int at = 0; at < length; at += (int)strlen(arguments->text + at) + 1)
        *word++ = arguments->text + at;
    *word = NULL;
}

int pw_write_all(int fd, const void *data, size_t size)
{
    const char *rest = data;
    while (size > 0) {
        ssize_t written = write(fd, rest, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return -1;
        rest += written;
        size -= (size_t)written;
    }
    return 0;
}
