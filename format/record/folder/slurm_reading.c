#include "format/record/folder/slurm_reading.h"

#include "format/record/folder/run_folder.h"

#include <inttypes.h>
#include <string.h>

#define LAST_LINE "\nend\n"

enum { MOST_BYTES = 2 << 20 };

/* Slurm's marks for "no value" are the largest numbers of 64 bits and, in places, of 32. */
static bool is_energy(guint64 joules)
{
    return joules < UINT64_C(1) << 60 && joules != UINT32_MAX && joules != UINT32_MAX - 1;
}

char *pw_slurm_reading_text(const struct pw_slurm_reading *reading, const char *rows)
{
    return g_strdup_printf("%" PRId64 "|%s|%s|%s\n%s" LAST_LINE, reading->unix_ns, reading->step,
                           reading->energy_type, reading->is_exclusive ? "exclusive" : "all-cpus",
                           rows ? rows : "");
}

GArray *pw_slurm_steps_of(const char *rows)
{
    GArray *steps = PW_ARRAY_OF(struct pw_slurm_step);
    g_auto(GStrv) lines = g_strsplit(rows ? rows : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        guint64 joules;
        g_auto(GStrv) cells = g_strsplit(g_strstrip(*line), "|", -1);
        if (g_strv_length(cells) >= 3 &&
            g_ascii_string_to_unsigned(cells[2], 10, 0, G_MAXUINT64, &joules, NULL) &&
            is_energy(joules))
            PW_APPEND(steps, struct pw_slurm_step, g_intern_string(cells[0]),
                      g_intern_string(cells[1]), (double)joules,
                      cells[3] ? g_ascii_strtod(cells[3], NULL) : 0);
    }
    return steps;
}

bool pw_slurm_reading_load(const char *dir, const char *name, struct pw_slurm_reading *reading)
{
    g_autofree char *text = pw_read_run_file(dir, name, MOST_BYTES);
    if (!text || !g_str_has_suffix(text, LAST_LINE))
        return false;
    char *rows = text;
    g_auto(GStrv) cells = g_strsplit(strsep(&rows, "\n"), "|", -1);
    if (g_strv_length(cells) < 4 || cells[1][strspn(cells[1], "0123456789.")])
        return false;
    *reading = (struct pw_slurm_reading){
        CLAMP(g_ascii_strtoll(cells[0], NULL, 10), 0, INT64_MAX / 2), g_intern_string(cells[1]),
        pw_valid_text(cells[2]), strcmp(cells[3], "exclusive") == 0, pw_slurm_steps_of(rows)};
    return true;
}
