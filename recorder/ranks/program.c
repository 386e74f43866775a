#include "recorder/ranks/program.h"

#include "common/process.h"
#include "format/record/module_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LEAST_TICKS = 3,     /* before that, the process may still be pwrwrap itself */
    WORKING_DIVISOR = 5, /* the helper threads of MPI and CUDA run for less than a fifth as long */
    OUTDATING_FACTOR = 3,
};

const char *pw_build_id_of(const struct pw_process_handle *process)
{
    if (!process)
        return "";
    g_autofree char *path = pw_process_path(*process, "exe");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return "";
    const char *identity = pw_file_identity(fd);
    close(fd);
    return g_str_has_prefix(identity, PW_BUILD_ID_PREFIX)
               ? g_intern_string(identity + strlen(PW_BUILD_ID_PREFIX))
               : "";
}

static int64_t ticks_of(struct pw_process_handle process, int tid)
{
    char name[48], line[PW_STAT_SIZE];
    snprintf(name, sizeof name, "task/%d/stat", tid);
    if (pw_process_read(process, name, line, sizeof line) <= 0)
        return 0;
    return strtoll(pw_stat_field(line, PW_STAT_USER), NULL, 10) +
           strtoll(pw_stat_field(line, PW_STAT_SYSTEM), NULL, 10);
}

static int count_working_threads(struct pw_process_handle process, int64_t *most_ticks)
{
    g_autoptr(GArray) tids = pw_process_threads(process);
    g_autoptr(GArray) ticks = PW_ARRAY_OF(int64_t);
    PW_EACH (const int, tid, tids) {
        int64_t own = ticks_of(process, *tid);
        g_array_append_val(ticks, own);
        *most_ticks = MAX(*most_ticks, own);
    }
    int count = 0;
    PW_EACH (const int64_t, own, ticks)
        count += *own * WORKING_DIVISOR > *most_ticks;
    return count;
}

void pw_watch_program(struct pw_program_watch *watch, const struct pw_processes *processes,
                      struct pw_rank *rank, int64_t now_ns)
{
    const struct pw_process_handle *process = pw_processes_handle(processes, 0);
    int64_t age_ns = now_ns - rank->start_ns, ticks = 0;
    if (age_ns < watch->next_age_ns || !process)
        return;
    watch->next_age_ns = age_ns + age_ns / 2;
    int count = count_working_threads(*process, &ticks);
    if (ticks < LEAST_TICKS)
        return;
    /* Fewer threads may only mean that it is ending, unless the last count was from its start. */
    if (count >= rank->thread_count || ticks > OUTDATING_FACTOR * watch->counted_ticks) {
        rank->thread_count = count;
        watch->counted_ticks = ticks;
    }
    if (!rank->mpi_seen)
        rank->build_id = pw_build_id_of(process);
}
