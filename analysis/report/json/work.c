#include "analysis/report/json/work.h"

#include "analysis/figures/sorting.h"

/* Rows that start with their region are searched like those that start with their rank. */
G_STATIC_ASSERT(offsetof(struct pw_work_total, region) == 0);

json_t *pw_work_total_json(const struct pw_work_total *total)
{
    return json_pack("{ss so so so so}", "unit", total->unit, "amount",
                     pw_json_number(total->amount), "joules_each",
                     pw_json_number(total->joules_each), "joules_each_error",
                     pw_json_number(total->joules_each_error), "seconds_each",
                     pw_json_number(total->seconds_each));
}

json_t *pw_work_json(const GArray *totals, int region)
{
    json_t *list = json_array();
    for (guint i = pw_first_of_rank(totals, region); i < totals->len; i++) {
        const struct pw_work_total *total = PW_ROW(struct pw_work_total, totals, i);
        if (total->region != region)
            break;
        json_array_append_new(list, pw_work_total_json(total));
    }
    return list;
}
