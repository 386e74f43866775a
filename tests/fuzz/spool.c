/* For libFuzzer: any bytes are either refused as a spool, or give figures that add up. */
#include "format/record/folder/spool.h"
#include "analysis/aggregate/aggregate.h"
#include "analysis/model/model.h"
#include "tests/fuzz/seal.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_totals(const struct pw_record *record)
{
    struct pw_aggregate *aggregate = pw_aggregate_create(PW_FITTED_MODEL);
    pw_aggregate_add_node(aggregate, record);
    g_autoptr(pw_job) job = pw_aggregate_finish(aggregate);
    double attributed = job->rank_joules + job->idle_joules + job->other_joules;
    const double meter_step_joules = 1e-6;
    g_assert(fabs(attributed - job->joules) <= 1e-6 * job->joules + meter_step_joules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pw_record_destroy(pw_spool_parse(data, size, NULL));
    g_autofree unsigned char *sealed = memcpy(g_malloc(size + 1), data, size);
    pw_seal_entries(sealed, size);
    g_autoptr(pw_record) record = pw_spool_parse(sealed, size, NULL);
    if (record)
        check_totals(record);
    return 0;
}
