#include "sensors/estimate/node_profile.h"

#include "common/file.h"
#include "common/quantity.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SITE_FOLDER "etc/pwrwrap/profiles"
#define BLANKS " \t\r"

/* Assumed: other code at the same load draws this much more or less, and a load that is further
 * from the profiled one adds to that in proportion. */
static const double OTHER_CODE_ERROR = 0.2, OTHER_LOAD_ERROR = 0.4;
static const double MOST_MHZ_FACTOR = 1.5;

enum key {
    CPUS,
    MEMORY_GIB,
    LOAD,
    MHZ,
    FIRST_WATTS,
    KEY_COUNT = FIRST_WATTS + 2 * PW_ESTIMATED_KINDS
};

static const struct {
    const char *name, *unit;
    double least, most;
} keys[KEY_COUNT] = {
    {"cpus", "", 1, 1e5},
    {"memory_gib", "GiB", 0, 1e6},
    {"load", "", PW_LEAST_PROFILED_LOAD, 1},
    {"mhz", "MHz", 0, 1e5},
    {"package_idle_watts", "W", 0, 1e5}, /* in the order of pw_estimated_kinds */
    {"package_watts", "W", 0, 1e5},
    {"dram_idle_watts", "W", 0, 1e5},
    {"dram_watts", "W", 0, 1e5},
    {"rest_idle_watts", "W", 0, 1e5},
    {"rest_watts", "W", 0, 1e5},
};

struct profile {
    char cpu_model[sizeof((struct pw_hardware *)0)->cpu_model];
    double values[KEY_COUNT];
    unsigned given; /* a bit for each key, and then one for the model */
};

static double idle_watts(const struct profile *profile, int kind)
{
    return profile->values[FIRST_WATTS + 2 * kind];
}

static double loaded_watts(const struct profile *profile, int kind)
{
    return profile->values[FIRST_WATTS + 2 * kind + 1];
}

static char *trimmed(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, BLANKS);
}

static int parse_line(char *line, struct profile *profile, struct pw_error *error)
{
    line[strcspn(line, "#")] = '\0';
    char *value = strchr(line, '=');
    if (!value)
        return *trimmed(line) ? pw_fail(error, 0, "it is not KEY = VALUE") : 0;
    *value = '\0';
    value = trimmed(value + 1);
    const char *name = trimmed(line);
    int key = 0;
    while (key < KEY_COUNT && strcasecmp(name, keys[key].name) != 0)
        key++;
    if (key == KEY_COUNT && strcasecmp(name, "cpu_model") != 0)
        return pw_fail(error, 0, "there is no key '%s'", name);
    if (profile->given & 1U << key)
        return pw_fail(error, 0, "%s is given twice", name);
    profile->given |= 1U << key;
    if (key < KEY_COUNT)
        return pw_parse_quantity(value, keys[key].unit, keys[key].least, keys[key].most,
                                 &profile->values[key], error);
    snprintf(profile->cpu_model, sizeof profile->cpu_model, "%s", value);
    return 0;
}

static int check(const struct profile *profile, struct pw_error *error)
{
    if (!*profile->cpu_model || profile->values[CPUS] == 0 || profile->values[LOAD] == 0)
        return pw_fail(error, 0, "it needs cpu_model, cpus and load");
    if (loaded_watts(profile, PW_ESTIMATED_PACKAGE) + loaded_watts(profile, PW_ESTIMATED_REST) == 0)
        return pw_fail(error, 0, "it needs package_watts or rest_watts");
    for (int kind = 0; kind < PW_ESTIMATED_KINDS; kind++) {
        const char *name = pw_estimated_kinds[kind];
        if (idle_watts(profile, kind) > loaded_watts(profile, kind))
            return pw_fail(error, 0, "%s_idle_watts exceeds %s_watts", name, name);
        if (loaded_watts(profile, kind) > 0 && !(profile->given & 1U << (FIRST_WATTS + 2 * kind)))
            return pw_fail(error, 0, "it needs %s_idle_watts", name);
    }
    return 0;
}

static int parse(const char *text, struct profile *profile, struct pw_error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char copy[sizeof((struct pw_profile_file *)0)->text], *rest = copy;
    *profile = (struct profile){0};
    snprintf(copy, sizeof copy, "%s", text);
    if (strncmp(copy, byte_order_mark, strlen(byte_order_mark)) == 0)
        rest += strlen(byte_order_mark);
    struct pw_error cause;
    for (int number = 1; rest; number++)
        if (parse_line(strsep(&rest, "\n"), profile, &cause) < 0)
            return pw_fail(error, 0, "line %d: %s", number, cause.text);
    return check(profile, error);
}

static int read_profile(int dir_fd, struct pw_profile_file *file, struct profile *profile,
                        struct pw_error *error)
{
    struct stat status;
    if (fstatat(dir_fd, file->path, &status, 0) < 0)
        return pw_fail(error, errno, "cannot read it");
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size >= sizeof file->text)
        return pw_fail(error, 0, "it is not a file of less than %zu bytes", sizeof file->text);
    int length = pw_read_text(dir_fd, file->path, file->text, sizeof file->text);
    if (length < 0)
        return pw_fail(error, errno, "cannot read it");
    if (strlen(file->text) < (size_t)length)
        return pw_fail(error, 0, "it is not text in UTF-8");
    return parse(file->text, profile, error);
}

struct search {
    const struct pw_hardware *hardware;
    struct pw_profile_file *found;
    double distance_gib;
    struct pw_error *error;
    int result;
};

/* Of several for one processor, the one with the nearest amount of memory wins. */
static void consider(struct search *search, int dir_fd, const char *folder, const char *name)
{
    const struct pw_hardware *hardware = search->hardware;
    struct pw_profile_file file;
    struct profile profile = {0};
    struct pw_error cause;
    snprintf(file.path, sizeof file.path, "%s%s%s", folder, *name ? "/" : "", name);
    if (read_profile(dir_fd, &file, &profile, &cause) < 0) {
        if (search->result == 0)
            search->result = pw_fail(search->error, 0, "the profile %s%s is not used: %s",
                                     dir_fd == AT_FDCWD ? "" : "/", file.path, cause.text);
        return;
    }
    double distance_gib =
        fabs(profile.values[MEMORY_GIB] - (double)hardware->memory_bytes / (1 << 30));
    if (strcasecmp(profile.cpu_model, pw_cpu_name(hardware)) == 0 &&
        profile.values[CPUS] == hardware->cpu_count && distance_gib < search->distance_gib) {
        search->distance_gib = distance_gib;
        *search->found = file;
    }
}

int pw_find_profile(int root_fd, const struct pw_hardware *hardware, struct pw_profile_file *found,
                    struct pw_error *error)
{
    struct search search = {hardware, found, INFINITY, error};
    const char *own = getenv("PWRWRAP_PROFILES");
    struct stat status;
    *found->path = *found->text = '\0';
    if (own && *own && (stat(own, &status) < 0 || !S_ISDIR(status.st_mode))) {
        consider(&search, AT_FDCWD, own, "");
    } else if (own && *own) {
        PW_EACH_NAME (name, AT_FDCWD, own, "[!.]*.profile")
            consider(&search, AT_FDCWD, own, name);
    }
    if (*found->text)
        return search.result;
    PW_EACH_NAME (name, root_fd, SITE_FOLDER, "[!.]*.profile")
        consider(&search, root_fd, SITE_FOLDER, name);
    return search.result;
}

/* A straight line through the two points that are known. */
static struct pw_power_curve curve_of(const struct profile *profile, int kind)
{
    struct pw_power_curve curve;
    double load = profile->values[LOAD], idle = idle_watts(profile, kind);
    for (int i = 0; i < PW_CURVE_POINTS; i++) {
        curve.watts[i] = idle + (loaded_watts(profile, kind) - idle) * pw_curve_loads[i] / load;
        curve.error_watts[i] =
            curve.watts[i] * (OTHER_CODE_ERROR + OTHER_LOAD_ERROR * fabs(pw_curve_loads[i] - load));
    }
    return curve;
}

struct pw_node_power pw_choose_power(const struct pw_hardware *hardware, double watts_per_cpu,
                                     const char *profile_path, const char *profile_text)
{
    struct profile profile;
    if (watts_per_cpu > 0)
        return pw_power_by_cpu_time(hardware, watts_per_cpu);
    if (parse(profile_text, &profile, NULL) < 0)
        return pw_power_by_model(hardware);
    struct pw_node_power power = pw_blank_power(hardware);
    for (int kind = 0; kind < PW_ESTIMATED_KINDS; kind++)
        power.curves[kind] = curve_of(&profile, kind);
    power.mhz = profile.values[MHZ];
    power.most_mhz_factor = MOST_MHZ_FACTOR;
    const char *slash = strrchr(profile_path, '/');
    snprintf(power.basis, sizeof power.basis,
             "the profile %.100s, which a meter gave on such a node",
             slash ? slash + 1 : profile_path);
    return power;
}

int pw_power_of_this_node(int root_fd, double watts_per_cpu, struct pw_node_power *power,
                          struct pw_error *error)
{
    struct pw_hardware hardware = pw_read_hardware(root_fd);
    struct pw_profile_file file = {"", ""};
    int result = watts_per_cpu > 0 ? 0 : pw_find_profile(root_fd, &hardware, &file, error);
    *power = pw_choose_power(&hardware, watts_per_cpu, file.path, file.text);
    if (!pw_has_curve(power, PW_ESTIMATED_PACKAGE))
        *power = pw_power_by_model(&hardware);
    return result;
}
