/* install_paths.h - finds pwrwrap's other files: in a build tree, or in a prefix, even a moved one.
 */
#pragma once

#include "common/error.h"

#include <limits.h>

enum pw_installed_file {
    PW_WRAPPER_FILE,
    PW_PRELOAD_FILE,
    PW_RECORDER_FILE,
    PW_FINISHER_FILE,
    PW_ALLOCATION_FILE
};

#define PW_THIS_PROGRAM "/proc/self/exe"

/* The absolute path of a part. caller is the path of the program or library that asks. */
int pw_install_path(enum pw_installed_file part, const char *caller, char path[PATH_MAX],
                    struct pw_error *error);
