#include "analysis/compare/formats.h"

#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"

#include <math.h>
#include <string.h>

enum { COLUMNS = 64, ROWS = 11, LABEL_COLUMNS = 10 };

struct range {
    double least, most;
};

char pw_letter_of(const struct pw_comparison *comparison, const struct pw_group *group)
{
    static const char letters[] = G_CSET_A_2_Z G_CSET_a_2_z ".";
    size_t index = (size_t)(group - PW_ROW(struct pw_group, comparison->groups, 0));
    return letters[MIN(index, strlen(letters) - 1)];
}

static struct range range_of(const struct pw_comparison *comparison, enum pw_goal goal)
{
    struct range range = {INFINITY, -INFINITY};
    PW_EACH (const struct pw_group, group, comparison->groups) {
        range.least = fmin(range.least, group->figures[goal].value);
        range.most = fmax(range.most, group->figures[goal].value);
    }
    return range;
}

static int cell_of(double value, struct range range, int cells)
{
    double share = (value - range.least) / (range.most - range.least);
    return share > 0 && share <= 1 ? (int)lround(share * (cells - 1)) : 0;
}

void pw_plot_groups(const struct pw_comparison *comparison, FILE *out)
{
    char grid[ROWS][COLUMNS + 3];
    struct range joules = range_of(comparison, PW_LEAST_ENERGY);
    struct range seconds = range_of(comparison, PW_LEAST_TIME);
    const struct pw_group *best = comparison->best[PW_LEAST_ENERGY];
    memset(grid, ' ', sizeof grid);
    char *best_cell = &grid[0][1];
    PW_EACH (const struct pw_group, group, comparison->groups) {
        char *cell = &grid[cell_of(group->figures[PW_LEAST_ENERGY].value, joules, ROWS)]
                          [1 + cell_of(group->figures[PW_LEAST_TIME].value, seconds, COLUMNS)];
        *cell = (char)(*cell == ' ' ? pw_letter_of(comparison, group) : '+');
        best_cell = group == best ? cell : best_cell;
    }
    best_cell[0] = pw_letter_of(comparison, best);
    if (best_cell[-1] == ' ')
        best_cell[-1] = '[';
    if (best_cell[1] == ' ')
        best_cell[1] = ']';

    fputs("\nEnergy against time; [ ] is the least energy, + several at once\n", out);
    for (int row = ROWS - 1; row >= 0; row--) {
        double level = joules.least + (joules.most - joules.least) * row / (ROWS - 1);
        grid[row][COLUMNS + 2] = '\0';
        fprintf(out, "%*s |%s\n", LABEL_COLUMNS, row % (ROWS / 2) ? "" : pw_small_si(level, "J"),
                g_strchomp(grid[row]));
    }
    g_autofree char *axis = g_strnfill(COLUMNS + 2, '-');
    fprintf(out, "%*s +%s\n", LABEL_COLUMNS, "", axis);
    fprintf(out, "%*s   %-*s%*s\n", LABEL_COLUMNS, "", COLUMNS / 2,
            pw_small_duration(seconds.least), COLUMNS / 2, pw_small_duration(seconds.most));
}
