/* formats.h - the ways to write a sample. Each appends the monitor's latest to out. */
#ifndef PW_MONITOR_FORMATS_H
#define PW_MONITOR_FORMATS_H

#include "tools/monitor/monitor.h"
#include "tools/monitor/outlet.h"

#include <math.h>

void pw_monitor_text(const struct pw_monitor *monitor, const struct pw_outlet *to, GString *out);
void pw_monitor_csv(const struct pw_monitor *monitor, const struct pw_outlet *to, GString *out);
void pw_monitor_json(const struct pw_monitor *monitor, const struct pw_outlet *to, GString *out);
void pw_monitor_prometheus(const struct pw_monitor *monitor, const struct pw_outlet *to,
                           GString *out);

/* To a millionth, which is finer than any of the sensors. */
static inline double pw_rounded(double value)
{
    return round(value * 1e6) / 1e6;
}

#endif
