#include "sensors/counters/pmu.h"

#include "common/file.h"
#include "common/quantity.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct encoding {
    int root_fd;
    const char *pmu;
    struct pw_pmu_event *event;
    struct pw_error *error;
};

static double parse_scale(const char *text)
{
    double scale = pw_strtod(text, NULL);
    return scale > 0 && scale < 1e18 ? scale : 1;
}

static bool parse_number(const char *text, int base, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : base);
    return end > text && !*end && !errno && *text != '-';
}

/* A field's bits can lie in several ranges, as in "config:0-7,32-35", and fill them from below. */
static int set_field(const struct encoding *encoding, const char *field, uint64_t value)
{
    char format[128], *at;
    if (strcmp(field, "config") == 0 || strcmp(field, "config1") == 0 ||
        strcmp(field, "config2") == 0)
        snprintf(format, sizeof format, "%s:0-63", field);
    else
        pw_read_textf(encoding->root_fd, format, sizeof format, PW_PMU_FOLDER "/%s/format/%s",
                      encoding->pmu, field);
    unsigned long word = strncmp(format, "config", 6) == 0 ? strtoul(format + 6, &at, 10) : 3;
    if (word > 2)
        return pw_fail(encoding->error, 0, "%s has no event or field '%s'", encoding->pmu, field);
    while (*at == ':' || *at == ',') {
        unsigned long bit = strtoul(at + 1, &at, 10);
        for (unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : bit;
             bit <= last && bit < 64; bit++, value >>= 1)
            encoding->event->config[word] =
                (encoding->event->config[word] & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value ? pw_fail(encoding->error, 0, "the value is too large for %s's field '%s'",
                           encoding->pmu, field)
                 : 0;
}

static int apply_term(const struct encoding *encoding, char *term)
{
    uint64_t value = 1;
    const char *field = strsep(&term, "=");
    /* Some units have an event "read", which the others must not take for the code 0xead. */
    if (!term && (*field == 'r' || *field == '0') && strcmp(field, "read") != 0 &&
        parse_number(field + (*field == 'r'), 16, &value))
        return set_field(encoding, "config", value);
    if (term && !parse_number(term, 10, &value))
        return pw_fail(encoding->error, 0, "%s=%s is not a number", field, term);
    return set_field(encoding, field, term ? value : 1);
}

static int read_event_file(const struct encoding *encoding, const char *name, const char *suffix,
                           char *text, size_t size)
{
    return pw_read_textf(encoding->root_fd, text, size, PW_PMU_FOLDER "/%s/events/%s%s",
                         encoding->pmu, name, suffix);
}

static int apply_word(const struct encoding *encoding, char *word)
{
    char terms[256], *rest = terms, scale[64];
    if (read_event_file(encoding, word, "", terms, sizeof terms) <= 0)
        return apply_term(encoding, word);
    read_event_file(encoding, word, ".unit", encoding->event->unit, sizeof encoding->event->unit);
    read_event_file(encoding, word, ".scale", scale, sizeof scale);
    encoding->event->scale = parse_scale(scale);
    for (char *term; (term = strsep(&rest, ","));)
        if (apply_term(encoding, term) < 0)
            return -1;
    return 0;
}

int pw_pmu_encode_core(int root_fd, const char *pmu, const char *terms, struct pw_pmu_event *event,
                       struct pw_error *error)
{
    char copy[256], *rest = copy;
    uint64_t type;
    *event = (struct pw_pmu_event){.scale = 1};
    if (pw_read_u64f(root_fd, &type, PW_PMU_FOLDER "/%s/type", pmu) < 0)
        return pw_fail(error, errno, "/" PW_PMU_FOLDER "/%s/type cannot be read", pmu);
    event->type = (uint32_t)type;
    snprintf(copy, sizeof copy, "%s", terms);
    for (char *word; (word = strsep(&rest, ", "));)
        if (*word && apply_word(&(struct encoding){root_fd, pmu, event, error}, word) < 0)
            return -1;
    return 0;
}

int pw_pmu_encode(int root_fd, const char *pmu, const char *terms, struct pw_pmu_event *event,
                  struct pw_error *error)
{
    if (pw_pmu_encode_core(root_fd, pmu, terms, event, error) < 0)
        return -1;
    if (pw_read_textf(root_fd, event->cpus, sizeof event->cpus, PW_PMU_FOLDER "/%s/cpumask", pmu) <=
        0)
        return pw_fail(error, 0, "%s is no uncore unit, since it has no cpumask", pmu);
    return 0;
}

static const char *fix_for(int errnum)
{
    switch (errnum) {
    case EACCES:
        return "sysctl kernel.perf_event_paranoid=0";
    case EPERM:
    case ENOSYS:
        return "# a container must allow perf_event_open, and have CAP_PERFMON";
    case EMFILE:
        return "# raise ulimit -n, or name fewer events";
    default:
        return "# see whether perf stat -a can count it";
    }
}

int pw_pmu_open(const struct pw_pmu_event *event, int cpu, uint64_t read_format, const char *name,
                struct pw_problem *problem)
{
    /* These units refuse every exclude bit. */
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = event->type,
                                   .config = event->config[0],
                                   .config1 = event->config[1],
                                   .config2 = event->config[2],
                                   .read_format = read_format};
    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        pw_set_problem(problem, fix_for(errno), errno, "perf_event_open refuses %s", name);
    return fd;
}
