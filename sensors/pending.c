/* Interfaces that have no source behind them yet: they find nothing. */
#include "sensors/gauges.h"
#include "sensors/uncore.h"
#include <stdlib.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct pw_gauges *pw_cpu_gauges_create(int root_fd)
{
    return malloc(1);
}
struct pw_gauges *pw_gpu_gauges_create(int root_fd, const struct pw_gpus *gpus,
                                       const struct pw_gpu_watch *watch)
{
    return malloc(1);
}
void pw_gauges_destroy(struct pw_gauges *gauges)
{
    free(gauges);
}
size_t pw_gauge_count(const struct pw_gauges *gauges)
{
    return 0;
}
const struct pw_gauge *pw_gauge(const struct pw_gauges *gauges, size_t index)
{
    return NULL;
}
double pw_gauge_read(struct pw_gauges *gauges, size_t index, int64_t now_ns)
{
    return 0;
}
struct pw_uncore *pw_uncore_create(int root_fd, const struct pw_event_list *list)
{
    return calloc(1, sizeof(struct pw_uncore));
}
void pw_uncore_read(struct pw_uncore *uncore)
{
}
void pw_uncore_destroy(struct pw_uncore *uncore)
{
    free(uncore);
}
