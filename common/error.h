/* error.h - failures that a person will read. Only the outermost caller prints them. */
#ifndef PW_ERROR_H
#define PW_ERROR_H

#include <stddef.h>

struct pw_error {
    char text[768];
};

/* Writes "<message>: <errno text>" to error (which may be NULL), sets errno and returns -1.
 * With errnum 0 the message stands alone and errno is EINVAL. */
int pw_fail(struct pw_error *error, int errnum, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Replaces ASCII control characters, so that a user's text cannot steer a terminal. */
void pw_defuse(char *text);

#endif
