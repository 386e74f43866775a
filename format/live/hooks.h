/* hooks.h - how libpwrwrap reaches the interposer.
 *
 * A program keeps the libpwrwrap it was linked with, so members are only ever appended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pw_hooks {
    size_t size;
    void (*region_begin)(const char *name);
    void (*region_end)(const char *name);
    void (*set_paused)(bool paused);
    void (*add_work)(const char *unit, double amount);
};
