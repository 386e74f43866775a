/* A stand-in for libnvidia-ml.so.1, steered by the files in $PWRWRAP_SYSROOT/nvml: a folder for
 * each GPU, and "init". tests/support/machines.py lists them. A query whose file is missing is not
 * supported. A file that holds "error N" gives that code, and one that holds "hang" blocks until it
 * changes. The layouts are written out anew, so that a slip in the product's does not cancel out.
 */
#include "../power_steps.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS, UNINITIALIZED, INVALID, NOT_SUPPORTED, NOT_FOUND = 6, INSUFFICIENT_SIZE };
enum { TEXT_SIZE = 4096, PER_INSTANCE = 256 };

typedef unsigned long long u64;
typedef uintptr_t device_t; /* 1 + the GPU's index + PER_INSTANCE * (1 + the instance's) */

static _Atomic int users;

static void name_file(char *path, device_t device, const char *name)
{
    int length = snprintf(path, TEXT_SIZE, "%s/nvml/", getenv("PWRWRAP_SYSROOT"));
    if (device)
        length += sprintf(path + length, "%d/", (int)(device % PER_INSTANCE) - 1);
    if (device >= PER_INSTANCE)
        length += sprintf(path + length, "mig/%d/", (int)(device / PER_INSTANCE) - 1);
    sprintf(path + length, "%s", name);
}

static int load(device_t device, const char *name, char *text)
{
    char path[2 * TEXT_SIZE];
    name_file(path, device, name);
    if (users == 0)
        return UNINITIALIZED;
    for (;; usleep(10000)) {
        FILE *file = fopen(path, "re");
        if (!file)
            return NOT_SUPPORTED;
        text[fread(text, 1, TEXT_SIZE - 1, file)] = '\0';
        fclose(file);
        if (strncmp(text, "hang", 4) != 0)
            return strncmp(text, "error ", 6) == 0 ? (int)strtol(text + 6, NULL, 10) : SUCCESS;
    }
}

static int load_line(device_t device, const char *name, char *line, unsigned size)
{
    char text[TEXT_SIZE];
    int code = load(device, name, text);
    if (code == SUCCESS)
        snprintf(line, size, "%.*s", (int)strcspn(text, "\n"), text);
    return code;
}

static int load_number(device_t device, const char *name, unsigned *value)
{
    char text[TEXT_SIZE];
    int code = load(device, name, text);
    if (code == SUCCESS)
        *value = (unsigned)strtoul(text, NULL, 10);
    return code;
}

static u64 now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (u64)now.tv_sec * 1000000 + (u64)now.tv_nsec / 1000;
}

static int exists(device_t device)
{
    char path[2 * TEXT_SIZE];
    name_file(path, device, "");
    return access(path, F_OK) == 0;
}

int nvmlInit_v2(void)
{
    char text[TEXT_SIZE];
    users++;
    int code = load(0, "init", text);
    if (code == SUCCESS || code == NOT_SUPPORTED)
        return SUCCESS;
    users--;
    return code;
}

int nvmlShutdown(void)
{
    return users-- > 0 ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    for (*count = 0; exists(*count + 1);)
        ++*count;
    return users ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, device_t *device)
{
    char text[TEXT_SIZE];
    *device = index + 1;
    int code = load(*device, "handle", text);
    return code != NOT_SUPPORTED ? code : exists(*device) ? SUCCESS : INVALID;
}

int nvmlDeviceGetMigDeviceHandleByIndex(device_t device, unsigned index, device_t *instance)
{
    *instance = device + (device_t)PER_INSTANCE * (index + 1);
    return exists(*instance) ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetName(device_t device, char *name, unsigned size)
{
    return load_line(device, "name", name, size);
}

int nvmlDeviceGetUUID(device_t device, char *uuid, unsigned size)
{
    return load_line(device, "uuid", uuid, size);
}

int nvmlDeviceGetPciInfo_v3(device_t device, unsigned words[17])
{
    char text[TEXT_SIZE], *at = text;
    int code = load(device, "pci", text);
    memset(words, 0, 17 * sizeof *words);
    for (int i = 4; code == SUCCESS && i < 7; i++, at++)
        words[i] = (unsigned)strtoul(at, &at, 16);
    return code;
}

/* With a file "meter" of "PERIOD LAG WINDOW" in microseconds, the counter moves in steps, and the
 * GPU draws what a program writes to "power_steps". At each step it adds the mean power of the
 * window that ended a lag ago. Those that nobody reads are added later. */
static int read_stepped_counter(device_t device, u64 *millijoules)
{
    static struct {
        u64 update_us;
        double joules;
    } meters[PER_INSTANCE];
    char text[TEXT_SIZE], path[2 * TEXT_SIZE], *at = text;
    int code = load(device, "meter", text);
    if (code != SUCCESS)
        return code;
    u64 period = strtoull(at, &at, 10), lag = strtoull(at, &at, 10), window = strtoull(at, &at, 10);
    u64 newest = now_us(CLOCK_MONOTONIC) / period * period;
    __auto_type meter = &meters[device % PER_INSTANCE];
    name_file(path, device, "power_steps");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (u64 update = meter->update_us + period; meter->update_us && update <= newest;
         update += period)
        meter->joules += (joules_at(fd, update - lag) - joules_at(fd, update - lag - window)) *
                         (double)period / (double)window;
    close(fd);
    meter->update_us = newest;
    *millijoules = (u64)(meter->joules * 1000);
    return SUCCESS;
}

/* The mean milliwatts of each 20 ms, in the last two seconds of "power_steps". */
static int load_power_samples(device_t device, u64 seen_us, unsigned *entries, unsigned *count)
{
    enum { SPACING_US = 20000, KEPT = 100 };
    char path[2 * TEXT_SIZE];
    u64 now = now_us(CLOCK_MONOTONIC), offset_us = now_us(CLOCK_REALTIME) - now;
    name_file(path, device, "power_steps");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || *count < KEPT)
        return fd < 0 ? NOT_SUPPORTED : (close(fd), INSUFFICIENT_SIZE);
    *count = 0;
    for (u64 at = (now / SPACING_US + 1 - KEPT) * SPACING_US; at <= now; at += SPACING_US) {
        u64 time_us = at + offset_us;
        if (time_us < seen_us + SPACING_US / 2)
            continue;
        memcpy(entries, &time_us, sizeof time_us);
        entries[2] =
            (unsigned)((joules_at(fd, at) - joules_at(fd, at - SPACING_US)) * 1e9 / SPACING_US);
        entries += 4;
        ++*count;
    }
    close(fd);
    return *count ? SUCCESS : NOT_FOUND;
}

/* "MILLIJOULES", or "MILLIJOULES MILLIWATTS SINCE" to rise from a time in monotonic microseconds.
 */
int nvmlDeviceGetTotalEnergyConsumption(device_t device, u64 *millijoules)
{
    char text[TEXT_SIZE], *at = text;
    if (read_stepped_counter(device, millijoules) == SUCCESS)
        return SUCCESS;
    int code = load(device, "energy_mj", text);
    if (code != SUCCESS)
        return code;
    *millijoules = strtoull(at, &at, 10);
    u64 milliwatts = strtoull(at, &at, 10), since_us = strtoull(at, &at, 10);
    *millijoules += milliwatts * (now_us(CLOCK_MONOTONIC) - since_us) / 1000000;
    return SUCCESS;
}

#define NUMBER(function, file)                                    \
    int nvmlDeviceGet##function(device_t device, unsigned *value) \
    {                                                             \
        return load_number(device, file, value);                  \
    }

#define NUMBER_OF(function, wanted, file)                                   \
    int nvmlDeviceGet##function(device_t device, int kind, unsigned *value) \
    {                                                                       \
        return kind == wanted ? load_number(device, file, value) : INVALID; \
    }

#define FIRST_OF_TWO(function, file)                                                \
    int nvmlDeviceGet##function(device_t device, unsigned *value, unsigned *second) \
    {                                                                               \
        *second = 0;                                                                \
        return load_number(device, file, value);                                    \
    }

NUMBER(PowerUsage, "power_mw")
NUMBER(EnforcedPowerLimit, "limit_mw")
NUMBER(NumGpuCores, "cores")
NUMBER(PerformanceState, "pstate")
NUMBER_OF(ClockInfo, 1, "mhz")
NUMBER_OF(MaxClockInfo, 1, "most_mhz")
NUMBER_OF(Temperature, 0, "celsius")
NUMBER_OF(TemperatureThreshold, 1, "limit_celsius")
FIRST_OF_TWO(MigMode, "mig_mode")
FIRST_OF_TWO(EncoderUtilization, "encoder_percent")
FIRST_OF_TWO(DecoderUtilization, "decoder_percent")

int nvmlDeviceGetUtilizationRates(device_t device, unsigned *percents)
{
    unsigned memory;
    if (load_number(device, "memory_percent", &memory) == 0)
        percents[1] = memory;
    return load_number(device, "busy_percent", percents);
}

/* Fills entries of some 32-bit words from lines of numbers: the first number goes to first_word,
 * and the others from later_words on. */
static int load_table(device_t device, const char *name, unsigned *entries, unsigned *count,
                      size_t words, size_t first_word, size_t later_words)
{
    char text[TEXT_SIZE], *rest = text, *end;
    unsigned room = entries ? *count : 0;
    int code = load(device, name, text);
    if (code != SUCCESS)
        return code;
    *count = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        unsigned first = (unsigned)strtoul(line, &end, 10);
        if (end == line || ++*count > room)
            continue;
        memset(entries, 0, words * sizeof *entries);
        entries[first_word] = first;
        for (size_t word = later_words; word < words; word++)
            entries[word] = (unsigned)strtoul(end, &end, 10);
        entries += words;
    }
    return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(device_t device, unsigned *count, unsigned *entries)
{
    return load_table(device, "processes", entries, count, 6, 0, 6);
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(device_t device, unsigned *count, unsigned *entries)
{
    return load_table(device, "graphics_processes", entries, count, 6, 0, 6);
}

int nvmlDeviceGetSamples(device_t device, int kind, u64 seen_us, int *type, unsigned *count,
                         unsigned *entries)
{
    char text[TEXT_SIZE];
    *type = 1;
    if (kind == 0 && load(device, "has_power_samples", text) == SUCCESS)
        return load_power_samples(device, seen_us, entries, count);
    return kind == 1 && seen_us < now_us(CLOCK_REALTIME)
               ? load_table(device, "busy_history", entries, count, 4, 2, 4)
               : NOT_SUPPORTED;
}

/* Lines of "PID SM MEMORY ENCODER DECODER", in percent. Every call finds them new. */
int nvmlDeviceGetProcessUtilization(device_t device, unsigned *entries, unsigned *count,
                                    u64 seen_us)
{
    int code = load_table(device, "process_percent", entries, count, 8, 0, 4);
    u64 time_us = now_us(CLOCK_REALTIME);
    for (size_t i = 0; code == SUCCESS && i < *count; i++)
        memcpy(entries + 8 * i + 2, &time_us, sizeof time_us);
    return code == SUCCESS && (*count == 0 || seen_us > time_us) ? NOT_FOUND : code;
}
