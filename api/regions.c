/* libpwrwrap's regions: they hand over to the interposer if it is there. */
#include "api/pwrwrap.h"
#include "format/live/hooks.h"

extern const struct pw_hooks pwrwrap_hooks __attribute__((weak));

int pwrwrap_region_begin(const char *name)
{
    if (&pwrwrap_hooks)
        pwrwrap_hooks.region_begin(name);
    return 0;
}

int pwrwrap_region_end(const char *name)
{
    if (&pwrwrap_hooks)
        pwrwrap_hooks.region_end(name);
    return 0;
}

int pwrwrap_pause(void)
{
    if (&pwrwrap_hooks)
        pwrwrap_hooks.set_paused(true);
    return 0;
}

int pwrwrap_resume(void)
{
    if (&pwrwrap_hooks)
        pwrwrap_hooks.set_paused(false);
    return 0;
}

/* The interposer may be older than this library. */
int pwrwrap_work(const char *unit, double amount)
{
    if (&pwrwrap_hooks && pwrwrap_hooks.size > offsetof(struct pw_hooks, add_work))
        pwrwrap_hooks.add_work(unit, amount);
    return 0;
}
