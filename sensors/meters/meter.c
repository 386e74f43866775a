#include "sensors/meters/meter.h"

#include "common/hot.h"

PW_HOT enum pw_reading pw_meter_read(const struct pw_meter *meter, int64_t now_ns,
                                     uint64_t *total_uj)
{
    enum pw_reading result = meter->probe ? pw_probe_read(meter->probe, now_ns) : PW_READ_OK;
    *total_uj = meter->probe ? pw_probe_total_uj(meter->probe) : 0;
    return result;
}

enum pw_reading pw_meter_poll(const struct pw_meter *meter, int64_t now_ns, uint64_t *total_uj)
{
    const struct pw_probe *probe = meter->probe;
    if (!probe || pw_is_due(probe->read_ns, probe->channel.update_ns, now_ns))
        return pw_meter_read(meter, now_ns, total_uj);
    *total_uj = pw_probe_total_uj(probe);
    return probe->is_failing ? PW_READ_FAILED : PW_READ_OK;
}
