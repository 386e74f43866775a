/* formats.h - the ways to write a sample. Each appends the monitor's latest to out. */
#ifndef PW_MONITOR_FORMATS_H
#define PW_MONITOR_FORMATS_H

#include "tools/figures.h"
#include "tools/monitor/monitor.h"
#include "tools/monitor/outlet.h"

void pw_monitor_text(const struct pw_monitor *monitor, const struct pw_outlet *to, GString *out);
void pw_monitor_csv(const struct pw_monitor *monitor, const struct pw_outlet *to, GString *out);
void pw_monitor_json(const struct pw_monitor *monitor, const struct pw_outlet *to, GString *out);
void pw_monitor_prometheus(const struct pw_monitor *monitor, const struct pw_outlet *to,
                           GString *out);

#endif
