#include "recorder/node/gpu_users.h"

#include "common/file.h"
#include "common/process.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

/* Drivers report use in bursts, later than the energy. So a weight fades instead of dropping. */
static const double FADING_SECONDS = 0.3;
static const double PRESENCE_WEIGHT = 1e-3;   /* parts a GPU evenly while nobody uses it */
static const double UNCERTAINTY_OF_USE = 0.5; /* kernels differ in power */

enum { OTHER = -1, UNTRACEABLE = -2, MOST_ANCESTORS = 64 };
#define HOST_PID_NAMESPACE 0xEFFFFFFCU /* the kernel's PROC_PID_INIT_INO */

/* A process that the driver lists on a GPU. */
struct client {
    int pid, owner; /* a rank index, OTHER or UNTRACEABLE */
    double busy_seconds, weight;
    bool use_known, has_left;
};

struct device {
    GArray *clients;
    bool is_listed, is_busy, is_sampled;
};

struct rank_gpus {
    GBytes *environment;         /* from which the view was worked out, */
    struct pw_gpu_access access; /* with this if it is not ours */
    struct pw_gpu_view view;
    pw_gpu_set seen, launched_on;
    bool is_traced;
};

struct pw_gpu_users {
    const GPtrArray *local_ranks;
    const struct pw_gpus *gpus;
    struct device devices[PW_MAX_GPUS];
    GArray *ranks; /* struct rank_gpus, by rank index */
    bool in_container, are_traced;
};

struct pw_gpu_users *pw_gpu_users_create(const GPtrArray *local_ranks, const struct pw_gpus *gpus)
{
    struct pw_gpu_users *users = g_new0(struct pw_gpu_users, 1);
    struct stat status;
    users->local_ranks = local_ranks;
    users->gpus = gpus;
    users->ranks = PW_ARRAY_OF(struct rank_gpus);
    users->in_container =
        stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != HOST_PID_NAMESPACE;
    for (size_t gpu = 0; gpu < PW_MAX_GPUS; gpu++) /* relays may add some */
        users->devices[gpu].clients = PW_ARRAY_OF(struct client);
    return users;
}

static struct pw_local_rank *local_rank_at(const struct pw_gpu_users *users, guint index)
{
    return users->local_ranks->pdata[index];
}

static struct rank_gpus *gpus_of_rank(struct pw_gpu_users *users, const struct pw_local_rank *local)
{
    pw_follow_count(users->ranks, users->local_ranks->len, G_MAXUINT);
    struct rank_gpus *own = PW_ROW(struct rank_gpus, users->ranks, local->rank->rank_index);
    const struct pw_gpu_access *access = local->gpu_access;
    if (own->environment == local->environment &&
        (!access || memcmp(access, &own->access, sizeof *access) == 0))
        return own;
    size_t size;
    const char *text = g_bytes_get_data(local->environment, &size);
    g_bytes_unref(own->environment);
    own->environment = g_bytes_ref(local->environment);
    own->access = access ? *access : pw_gpus_own_access(users->gpus);
    own->view = pw_gpus_visible_with(users->gpus, &own->access, text, size);
    return own;
}

pw_gpu_set pw_gpus_of(struct pw_gpu_users *users, const struct pw_local_rank *local)
{
    const struct rank_gpus *own = gpus_of_rank(users, local);
    return own->seen ? own->seen : own->view.named;
}

const struct pw_gpus *pw_gpu_users_gpus(const struct pw_gpu_users *users)
{
    return users->gpus;
}

void pw_gpu_users_set_traced(struct pw_gpu_users *users, const struct pw_local_rank *local,
                             bool is_traced)
{
    gpus_of_rank(users, local)->is_traced = is_traced;
    users->are_traced |= is_traced;
}

void pw_gpu_users_add_launches(struct pw_gpu_users *users, const struct pw_local_rank *local,
                               pw_gpu_set gpus)
{
    struct rank_gpus *own = gpus_of_rank(users, local);
    own->seen |= gpus;
    own->launched_on |= gpus;
}

bool pw_gpu_users_are_traced(const struct pw_gpu_users *users)
{
    return users->are_traced;
}

static bool is_traced(struct pw_gpu_users *users, int owner)
{
    return owner >= 0 && gpus_of_rank(users, local_rank_at(users, (guint)owner))->is_traced;
}

static int rank_index_of(const struct pw_gpu_users *users, int pid)
{
    for (guint i = 0; i < users->local_ranks->len; i++)
        if (local_rank_at(users, i)->rank->pid == pid ||
            pw_processes_has(&local_rank_at(users, i)->processes, pid))
            return (int)i;
    return OTHER;
}

/* NVML gives the host's ids, which mean nothing in a container. An MPS server works for others. */
static int owner_of(const struct pw_gpu_users *users, int pid)
{
    char line[1024];
    for (int at = pid, depth = 0; at > 1 && depth < MOST_ANCESTORS; depth++) {
        int owner = rank_index_of(users, at);
        if (owner != OTHER)
            return owner;
        pw_read_textf(AT_FDCWD, line, sizeof line, "/proc/%d/stat", at);
        if (at == pid && (*line ? strstr(line, "(nvidia-cuda-mps") != NULL : users->in_container))
            return UNTRACEABLE;
        at = (int)strtol(pw_stat_field(line, PW_STAT_PARENT), NULL, 10);
    }
    return OTHER;
}

static struct client *client_for(struct pw_gpu_users *users, int gpu, int pid)
{
    GArray *clients = users->devices[gpu].clients;
    PW_EACH (struct client, client, clients)
        if (client->pid == pid)
            return client;
    int owner = owner_of(users, pid);
    if (owner >= 0)
        gpus_of_rank(users, local_rank_at(users, (guint)owner))->seen |= PW_GPU_BIT(gpu);
    PW_APPEND(clients, struct client, .pid = pid, .owner = owner);
    return PW_ROW(struct client, clients, clients->len - 1);
}

/* One that has left stays for one more update, since the meter has yet to show its last work. */
static void age(GArray *clients, double seconds)
{
    for (guint i = clients->len; i-- > 0;) {
        struct client *client = PW_ROW(struct client, clients, i);
        client->weight *= exp(-fmin(seconds / FADING_SECONDS, 10));
        if (client->has_left)
            g_array_remove_index(clients, i);
        else
            client->has_left = true;
    }
}

static void update_device(struct pw_gpu_users *users, int gpu, const struct pw_gpu_use *use,
                          double seconds)
{
    struct device *device = &users->devices[gpu];
    device->is_listed |= use->processes_known;
    device->is_sampled = use->sampled;
    device->is_busy = false;
    for (int engine = 0; engine < PW_ENGINES; engine++)
        device->is_busy |= use->engine_share[engine] > 0;
    if (!use->processes_known)
        return;
    age(device->clients, seconds);
    for (const struct pw_gpu_process *process = use->processes;
         process < use->processes + use->process_count; process++) {
        struct client *client = client_for(users, gpu, process->pid);
        if (!is_traced(users, client->owner))
            client->weight += fmax(process->busy_seconds - client->busy_seconds, 0);
        client->weight += PRESENCE_WEIGHT * fmax(seconds, 1e-3);
        client->busy_seconds = process->busy_seconds;
        client->use_known = process->use_known;
        client->has_left = false;
    }
}

void pw_gpu_users_update(struct pw_gpu_users *users, struct pw_gpu_poller *poller, double seconds)
{
    for (size_t gpu = 0; gpu < users->gpus->count; gpu++)
        if (pw_gpu_poller_use(poller, gpu))
            update_device(users, (int)gpu, pw_gpu_poller_use(poller, gpu), seconds);
}

static bool may_use(struct pw_gpu_users *users, guint index, int gpu, int64_t since_ns,
                    bool by_name)
{
    const struct pw_local_rank *local = local_rank_at(users, index);
    const struct rank_gpus *own = gpus_of_rank(users, local);
    pw_gpu_set gpus = own->launched_on | (by_name ? own->view.named : own->view.visible);
    return (!local->ended || local->rank->end_ns > since_ns) && gpus & PW_GPU_BIT(gpu) &&
           (!own->seen || own->seen & PW_GPU_BIT(gpu));
}

/* Shares `weight` evenly among the ranks that name the GPU, or else that can see it. */
static bool share_by_environment(struct pw_gpu_users *users, int gpu, int64_t since_ns,
                                 bool by_name, double weight, struct pw_gpu_share *shares)
{
    guint rank_count = users->local_ranks->len, count = 0;
    for (guint i = 0; i < rank_count; i++)
        count += may_use(users, i, gpu, since_ns, by_name);
    for (guint i = 0; i < rank_count; i++) {
        if (!may_use(users, i, gpu, since_ns, by_name))
            continue;
        shares[i].share += weight / count;
        shares[i].proven = by_name;
        shares[i].unproven += weight / count * (1 - 1.0 / count);
    }
    return count > 0;
}

/* A few of the driver's samples may all find the same process, so an even split is never ruled out.
 */
static double variance_of(const struct device *device, const struct client *client, double share)
{
    double even = 1.0 / device->clients->len;
    if (!device->is_sampled || !device->is_busy || !client->use_known)
        return 0;
    return fmax(share * (1 - share), even * (1 - even)) * PW_GPU_DRIVER_PERIOD_SECONDS;
}

static double share_among_clients(struct pw_gpu_users *users, int gpu, int64_t since_ns,
                                  struct pw_gpu_share *shares)
{
    double total = 0, other = 0;
    PW_EACH (const struct client, client, users->devices[gpu].clients)
        total += client->weight;
    PW_EACH (const struct client, client, users->devices[gpu].clients) {
        double share = client->weight / total;
        if (client->owner >= 0) {
            shares[client->owner].share += share;
            shares[client->owner].proven = true;
            shares[client->owner].variance += variance_of(&users->devices[gpu], client, share);
            shares[client->owner].unproven +=
                share * (1 - share) * (client->use_known ? UNCERTAINTY_OF_USE : 1);
        } else if (client->owner == OTHER ||
                   !(share_by_environment(users, gpu, since_ns, true, share, shares) ||
                     share_by_environment(users, gpu, since_ns, false, share, shares))) {
            other += share;
        }
    }
    return other;
}

double pw_gpu_users_share(struct pw_gpu_users *users, int gpu, int64_t since_ns,
                          struct pw_gpu_share *shares)
{
    const struct device *device = &users->devices[gpu];
    guint rank_count = users->local_ranks->len;
    double other = 0;
    memset(shares, 0, rank_count * sizeof *shares);
    if (device->clients->len > 0)
        other = share_among_clients(users, gpu, since_ns, shares);
    else if (!share_by_environment(users, gpu, since_ns, true, 1, shares) && device->is_busy &&
             !device->is_listed)
        other = share_by_environment(users, gpu, since_ns, false, 1, shares) ? 0 : 1;
    for (guint i = 0; i < rank_count; i++) {
        const struct rank_gpus *own = gpus_of_rank(users, local_rank_at(users, i));
        bool is_instance = own->view.shared & PW_GPU_BIT(gpu);
        shares[i].seen = own->seen & PW_GPU_BIT(gpu);
        shares[i].shared = shares[i].share > 0 && (is_instance || shares[i].share < 1 - 1e-9);
        shares[i].traced = own->is_traced;
        shares[i].variance = shares[i].shared && !own->is_traced ? shares[i].variance : 0;
        shares[i].unproven = own->is_traced ? shares[i].share * other : shares[i].unproven;
        shares[i].proven &= !is_instance;
        shares[i].unproven = shares[i].proven ? shares[i].unproven : shares[i].share;
    }
    return other;
}
