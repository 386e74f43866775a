#include "slurm/settings.h"

#include "common/file.h"
#include "common/quantity.h"
#include "format/live/link.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

static const char *value_of(const char *argument, const char *key)
{
    size_t length = strlen(key);
    return strncasecmp(argument, key, length) == 0 && argument[length] == '=' &&
                   argument[length + 1]
               ? argument + length + 1
               : NULL;
}

static int index_of(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

static bool read_argument(const char *argument, struct pw_site *site)
{
    static const char *const policies[] = {
        [PW_RAPL_OFF] = "off", [PW_RAPL_EXCLUSIVE] = "exclusive", [PW_RAPL_ALL] = "all", NULL};
    const char *value;
    int choice;
    uint64_t cpus;
    if ((value = value_of(argument, "default")) && (choice = pw_parse_switch(value)) >= 0)
        site->on_by_default = choice;
    else if ((value = value_of(argument, "allocations")) && (choice = pw_parse_switch(value)) >= 0)
        site->skips_allocations = !choice;
    else if ((value = value_of(argument, "files")) && (choice = pw_parse_files(value)) >= 0)
        site->has_node_files = choice;
    else if ((value = value_of(argument, "partitions")))
        site->partitions = value;
    else if ((value = value_of(argument, "output")))
        site->output = value;
    else if ((value = value_of(argument, "rapl")) && (choice = index_of(value, policies)) >= 0)
        site->rapl = (enum pw_rapl_policy)choice;
    else if ((value = value_of(argument, "cpus")) && pw_parse_u64(value, &cpus) == 0 &&
             cpus <= INT_MAX)
        site->node_cpus = (long)cpus;
    else if ((value = value_of(argument, "sysroot")) && value[0] == '/')
        site->sysroot = value;
    else
        return false;
    return true;
}

int pw_read_site(int count, char *const *arguments, struct pw_site *site, struct pw_error *error)
{
    const struct pw_site all_off = {.sysroot = ""};
    *site = all_off;
    for (int i = 0; i < count; i++) {
        if (!read_argument(arguments[i], site)) {
            *site = all_off;
            return pw_fail(error, 0,
                           "plugstack.conf: '%s' is not understood, so no argument is used; "
                           "see spank_pwrwrap(8)",
                           arguments[i]);
        }
    }
    return 0;
}

bool pw_site_profiles(const struct pw_site *site, const char *partition)
{
    if (!site->on_by_default || !site->partitions)
        return site->on_by_default;
    for (const char *entry = site->partitions; partition && *entry; entry += strspn(entry, ",")) {
        size_t length = strcspn(entry, ",");
        if (length == strlen(partition) && strncmp(entry, partition, length) == 0)
            return true;
        entry += length;
    }
    return false;
}
