/* pwrwrap.h as the interposer exports it, for programs that look it up with dlsym. */
#include "format/live/hooks.h"
#include "preload/regions/regions.h"

#pragma GCC visibility push(default)
#include "api/pwrwrap.h"
#include "preload/regions/work.h"
#pragma GCC visibility pop

PW_EXPORT const struct pw_hooks pwrwrap_hooks = {
    .size = sizeof(struct pw_hooks),
    .region_begin = pw_region_begin,
    .region_end = pw_region_end,
    .set_paused = pw_set_paused,
    .add_work = pw_add_work,
};

int pwrwrap_region_begin(const char *name)
{
    pw_region_begin(name);
    return 0;
}

/* For the Python module alone, when a generator or a task is resumed. */
PW_EXPORT int pwrwrap_region_reopen(const char *name)
{
    pw_region_reopen(name);
    return 0;
}

int pwrwrap_region_end(const char *name)
{
    pw_region_end(name);
    return 0;
}

int pwrwrap_pause(void)
{
    pw_set_paused(true);
    return 0;
}

int pwrwrap_resume(void)
{
    pw_set_paused(false);
    return 0;
}

int pwrwrap_work(const char *unit, double amount)
{
    pw_add_work(unit, amount);
    return 0;
}
