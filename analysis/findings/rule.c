#include "analysis/findings/rule.h"

#include "analysis/figures/figures.h"

static int by_number(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

void pw_name_ranks(struct pw_finding *finding, const int *ranks, size_t count)
{
    g_autoptr(GArray) sorted = g_array_append_vals(PW_ARRAY_OF(int), ranks, (guint)count);
    g_autoptr(GString) list = g_string_new(NULL);
    g_array_sort(sorted, by_number);
    const int *numbers = (const void *)sorted->data;
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && numbers[last + 1] <= numbers[last] + 1)
            last++;
        g_string_append_printf(list, "%s%d", first ? "," : "", numbers[first]);
        if (numbers[last] > numbers[first])
            g_string_append_printf(list, "-%d", numbers[last]);
    }
    finding->rank_list = count ? g_intern_string(list->str) : NULL;
    finding->rank_count = (int)MIN(count, PW_MOST_NAMED);
    for (int i = 0; i < finding->rank_count; i++)
        finding->ranks[i] = ranks[i];
}

void pw_name_rank_rows(struct pw_finding *finding, const struct pw_job *job, const GArray *rows)
{
    g_autofree int *ranks = g_new0(int, rows->len + 1);
    for (guint i = 0; i < rows->len; i++)
        ranks[i] = PW_ROW(struct pw_job_rank, job->ranks, *PW_ROW(int, rows, i))->rank;
    pw_name_ranks(finding, ranks, rows->len);
}

static void name_node(struct pw_finding *finding, const char *node)
{
    for (int i = 0; i < finding->node_count; i++)
        if (strcmp(finding->nodes[i], node) == 0)
            return;
    if (finding->node_count < PW_MOST_NAMED)
        finding->nodes[finding->node_count++] = node;
}

const void *pw_add_contributions(struct pw_finding *finding, GArray *contributions)
{
    pw_sort_falling(contributions, PW_JOULES_OF(pw_contribution));
    PW_EACH (const struct pw_contribution, contribution, contributions) {
        finding->joules += contribution->joules;
        name_node(finding, contribution->node);
    }
    return contributions->len ? PW_ROW(struct pw_contribution, contributions, 0)->row : NULL;
}
