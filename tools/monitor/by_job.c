/* Every Slurm job that has a cgroup is a consumer. The cgroup gives its CPU time, with that of
 * processes too short to be seen, and its processes tell where that time was spent. */
#include "common/file.h"
#include "common/rows.h"
#include "common/text/cli.h"
#include "common/text/user_name.h"
#include "tools/monitor/consumers.h"

#include <dirent.h>
#include <glob.h>
#include <math.h>

/* Version 2, then 1. A slurmd that is built to share a host adds its node's name. */
#define SLURM_V2 "{*.slice,*/*.slice}/*slurmstepd*.scope"
#define SLURM_V1 "{cpuacct,cpuset,freezer,memory}/slurm*"

enum { SLUID_LENGTH = 14 };

/* A job can have several folders: one for each controller, and for each slurmd. */
struct job {
    struct pw_consumer *consumer;
    GArray *uses;
    hwloc_bitmap_t held;
    double used_seconds; /* NAN unless a folder counts CPU time */
};

static void free_job(void *data)
{
    struct job *job = data;
    g_array_unref(job->uses);
    hwloc_bitmap_free(job->held);
    g_free(job);
}

/* The root goes by its descriptor, since its name could hold a pattern's characters. */
static void find(const struct pw_consumers *consumers, const char *pattern, glob_t *found)
{
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d/sys/fs/cgroup/%s", consumers->root_fd, pattern);
    *found = (glob_t){0};
    glob(path, GLOB_BRACE | GLOB_ONLYDIR, NULL, found);
}

/* "job_123" or, since Slurm 26.05, a unique id such as "s8G5M22WGXB100". NULL if it is neither. */
static const char *id_of(const char *name)
{
    const char *digits = "0123456789";
    if (g_str_has_prefix(name, "job_") && name[4] && strlen(name) <= SLUID_LENGTH)
        return name[4 + strspn(name + 4, digits)] ? NULL : name + 4;
    bool is_sluid = name[0] == 's' && strlen(name) == SLUID_LENGTH &&
                    strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_LENGTH - 1;
    return is_sluid ? name : NULL;
}

static char *contents_of(const char *folder, const char *name)
{
    char *text = NULL;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : g_strdup("");
}

static double read_usage_seconds(const char *folder)
{
    static const char key[] = "usage_usec ";
    g_autofree char *v2 = contents_of(folder, "cpu.stat");
    if (g_str_has_prefix(v2, key))
        return g_ascii_strtod(v2 + strlen(key), NULL) / 1e6;
    uint64_t usage_ns;
    g_autofree char *v1 = contents_of(folder, "cpuacct.usage");
    return pw_parse_u64(v1, &usage_ns) == 0 ? (double)usage_ns / 1e9 : NAN;
}

/* before and now map folders to their usage. before is NULL in the first scan. */
static void add_usage(struct job *job, const char *folder, GHashTable *before, GHashTable *now)
{
    const double *last = before ? g_hash_table_lookup(before, folder) : NULL;
    double read = read_usage_seconds(folder), *usage = g_new(double, 1);
    *usage = isnan(read) && last ? *last : read; /* a folder that is going away cannot be read */
    g_hash_table_insert(now, g_strdup(folder), usage);
    if (isnan(*usage))
        return;
    double base = !before ? *usage : last && *last <= *usage ? *last : 0;
    job->used_seconds = (isnan(job->used_seconds) ? 0 : job->used_seconds) + *usage - base;
}

static void add_held_cpus(struct job *job, const char *folder)
{
    g_autofree char *list = contents_of(folder, "cpuset.cpus");
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (*list && hwloc_bitmap_list_sscanf(cpus, list) == 0)
        hwloc_bitmap_or(job->held, job->held, cpus);
    hwloc_bitmap_free(cpus);
}

static void add_processes(struct pw_consumers *consumers, struct job *job, const char *folder)
{
    g_autofree char *list = contents_of(folder, "cgroup.procs");
    char *rest = list;
    for (int pid; g_ascii_isdigit(rest[strspn(rest, "\n")]);) {
        pid = (int)strtol(rest, &rest, 10);
        struct pw_scanned_process *process = pw_process_scan_visit(consumers->process_scan, pid);
        if (!process)
            continue;
        process->consumer = job->consumer;
        if (process->uid != 0 && !*job->consumer->user) /* slurmstepd is in there too, as root */
            job->consumer->user = pw_user_name(process->uid);
        pw_process_scan_add_uses(consumers->process_scan, process, job->uses);
    }
}

/* Steps and tasks have folders below the job's. */
static void add_tree(struct pw_consumers *consumers, struct job *job, const char *top)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(top));
    for (guint i = 0; i < folders->len; i++) {
        add_processes(consumers, job, folders->pdata[i]);
        DIR *folder = opendir(folders->pdata[i]);
        for (const struct dirent *entry; folder && (entry = readdir(folder));)
            if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
                g_ptr_array_add(folders, g_build_filename(folders->pdata[i], entry->d_name, NULL));
        if (folder)
            closedir(folder);
    }
}

static struct job *job_of(struct pw_consumers *consumers, GHashTable *jobs, const char *folder)
{
    const char *name = strrchr(folder, '/') + 1, *id = id_of(name);
    struct job *job = id ? g_hash_table_lookup(jobs, id) : NULL;
    if (job || !id)
        return job;
    job = g_new(struct job, 1);
    *job = (struct job){pw_consumers_get(consumers, id, false), PW_ARRAY_OF(struct pw_consumer_use),
                        hwloc_bitmap_alloc(), NAN};
    g_strlcpy(job->consumer->name, name, sizeof job->consumer->name);
    const char *owner = strstr(folder, "/uid_");
    if (owner)
        job->consumer->user = pw_user_name((uid_t)strtoul(owner + strlen("/uid_"), NULL, 10));
    g_hash_table_insert(jobs, job->consumer->id, job);
    return job;
}

/* What its processes do not account for is spread over its CPUs. */
static void add_job_uses(struct pw_consumers *consumers, struct job *job, double seconds)
{
    const struct pw_cpus *cpus = consumers->cpus;
    g_autofree double *on_socket = g_new0(double, cpus->socket_count);
    double seen = 0;
    PW_EACH (const struct pw_consumer_use, use, job->uses)
        seen += pw_consumer_use_seconds(use);
    double used = isnan(job->used_seconds) ? seen : job->used_seconds;
    PW_EACH (struct pw_consumer_use, use, job->uses) {
        use->user_seconds *= seen > used ? used / seen : 1;
        use->system_seconds *= seen > used ? used / seen : 1;
        on_socket[use->socket] += pw_consumer_use_seconds(use);
        g_array_append_val(consumers->uses, *use);
    }
    hwloc_const_bitmap_t held = pw_cpus_count(cpus, -1, job->held) > 0 ? job->held : NULL;
    for (int socket = 0; socket < cpus->socket_count; socket++) {
        int count = pw_cpus_count(cpus, socket, held);
        double unseen = fmax(used - seen, 0) * count / pw_cpus_count(cpus, -1, held);
        PW_APPEND(consumers->uses, struct pw_consumer_use, job->consumer, socket, unseen,
                  .held_seconds = held ? fmax(count * seconds - on_socket[socket] - unseen, 0) : 0);
    }
}

static void check_for_slurm(const struct pw_consumers *consumers)
{
    glob_t found;
    find(consumers, "{" SLURM_V2 "," SLURM_V1 "}", &found);
    if (found.gl_pathc == 0)
        pw_say("/sys/fs/cgroup has no folder of Slurm's yet; jobs are seen only with "
               "proctrack/cgroup, task/cgroup or jobacct_gather/cgroup");
    globfree(&found);
}

static void scan(struct pw_consumers *consumers, double seconds)
{
    g_autoptr(GHashTable) usage_before = consumers->state;
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_job);
    consumers->state = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!usage_before)
        check_for_slurm(consumers);
    glob_t found;
    find(consumers, "{" SLURM_V2 "/*," SLURM_V1 "/uid_*/job_*}", &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *folder = found.gl_pathv[i];
        struct job *job = job_of(consumers, jobs, folder);
        if (!job)
            continue;
        add_usage(job, folder, usage_before, consumers->state);
        add_held_cpus(job, folder);
        add_tree(consumers, job, folder);
    }
    globfree(&found);
    g_autoptr(GList) running = g_hash_table_get_values(jobs);
    for (const GList *job = running; job; job = job->next)
        add_job_uses(consumers, job->data, seconds);
}

const struct pw_grouping pw_by_job = {"slurm_job", "jobs", "job_id", scan};
