/* parts.h - finds pwrwrap's other files: in a build tree, or in a prefix, even a moved one. */
#ifndef PW_PARTS_H
#define PW_PARTS_H

#include "common/error.h"

#include <limits.h>

enum pw_part { PW_PART_WRAPPER, PW_PART_PRELOAD, PW_PART_RECORDER, PW_PART_FINISHER };

#define PW_THIS_PROGRAM "/proc/self/exe"

/* The absolute path of a part. asker is the path of the program or library that asks. */
int pw_find_part(enum pw_part part, const char *asker, char path[PATH_MAX], struct pw_error *error);

#endif
