#include "common/file.h"

#include "common/hot.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_space(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

PW_HOT int pw_pread_text(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    while (length > 0 && is_space(text[length - 1]))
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

/* Meters are read with cold caches, where strtoull would be 3% of a full socket's sample. */
PW_HOT int pw_parse_u64(const char *text, uint64_t *value)
{
    uint64_t parsed = 0;
    while (is_space(*text))
        text++;
    bool is_valid = *text != '\0';
    for (; *text >= '0' && *text <= '9'; text++)
        is_valid &= !__builtin_mul_overflow(parsed, 10, &parsed) &&
                    !__builtin_add_overflow(parsed, *text - '0', &parsed);
    while (is_space(*text))
        text++;
    if (!is_valid || *text) {
        errno = EINVAL;
        return -1;
    }
    *value = parsed;
    return 0;
}

PW_HOT int pw_pread_u64(int fd, uint64_t *value)
{
    char text[32];
    return pw_pread_text(fd, text, sizeof text) < 0 ? -1 : pw_parse_u64(text, value);
}

static int read_named(int dir_fd, char *text, size_t size, const char *format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, arguments);
    return pw_read_text(dir_fd, path, text, size);
}

int pw_read_textf(int dir_fd, char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = read_named(dir_fd, text, size, format, arguments);
    va_end(arguments);
    return length;
}

int pw_read_u64f(int dir_fd, uint64_t *value, const char *format, ...)
{
    char text[32];
    va_list arguments;
    va_start(arguments, format);
    int length = read_named(dir_fd, text, sizeof text, format, arguments);
    va_end(arguments);
    *value = 0;
    return length < 0 ? -1 : pw_parse_u64(text, value);
}

const char *pw_value_of(const char *lines, const char *key, char separator)
{
    for (const char *at = lines; (at = strstr(at, key)); at++) {
        const char *rest = at + strlen(key);
        rest += separator == ' ' ? 0 : strspn(rest, " \t");
        if ((at == lines || at[-1] == '\n') && *rest == separator)
            return rest + 1 + strspn(rest + 1, " \t");
    }
    return "";
}

bool pw_is_same_file(int dir_fd, const char *path, const char *other_path)
{
    struct stat one, other;
    return fstatat(dir_fd, path, &one, 0) == 0 && fstatat(dir_fd, other_path, &other, 0) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

struct pw_names pw_list_folder(int dir_fd, const char *path, const char *pattern)
{
    struct pw_names names = {0};
    int count = scandirat(dir_fd, path, &names.entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, names.entries[i]->d_name, FNM_PERIOD) == 0)
            names.entries[names.count++] = names.entries[i];
        else
            free(names.entries[i]);
    }
    return names;
}

const char *pw_names_next(struct pw_names *names)
{
    return names->next < names->count ? names->entries[names->next++]->d_name : NULL;
}

void pw_names_free(struct pw_names *names)
{
    for (int i = 0; i < names->count; i++)
        free(names->entries[i]);
    free(names->entries);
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
