/* file.h - the small text files of /sys and /proc. All return -1 and set errno on failure. */
#ifndef PW_FILE_H
#define PW_FILE_H

#include <stddef.h>
#include <stdint.h>

/* The start of a file, terminated and less trailing white space. Returns its length. */
int pw_read_text(int dir_fd, const char *path, char *text, size_t size);
int pw_pread_text(int fd, char *text, size_t size);

/* A decimal number with nothing but white space around it. */
int pw_parse_u64(const char *text, uint64_t *value);
int pw_pread_u64(int fd, uint64_t *value);

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum pw_stat_field {
    PW_STAT_STATE = 3,
    PW_STAT_PARENT = 4,
    PW_STAT_CHILD_USER = 16,
    PW_STAT_CHILD_SYSTEM = 17,
    PW_STAT_PROCESSOR = 39,
};

/* Where a field starts in such a line; an empty text if the line is too short. */
const char *pw_stat_field(const char *line, enum pw_stat_field field);

struct pw_arguments {
    char text[4096];
    char *words[4096]; /* ends with NULL */
};

/* The start of a process's command line. No words if it cannot be read. */
void pw_read_arguments(int pid, struct pw_arguments *arguments);

int pw_write_all(int fd, const void *data, size_t size);

#endif
