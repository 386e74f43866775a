/* record.h - all that one recorder has measured on one node. docs/reference/files.md explains each
 * field.
 *
 * The recorder fills it, the spool and the rank files store it, and the analysis reads it. */
#pragma once

#include "common/error.h"
#include "format/record/code_samples.h"
#include "format/record/gpu_evidence.h"
#include "format/record/kernels.h"
#include "format/record/owner.h"
#include "format/record/series.h"
#include "format/record/sites.h"
#include "format/record/waits/snapshots.h"

enum { PW_MAX_SOCKETS = 256, PW_MAX_LOCAL_RANKS = 8192, PW_MAX_RANKS = 1 << 24 };
enum { PW_GAP_CLASSES = 12, PW_CHECKPOINTS = 32, PW_PHASES_PER_RANK_INTERVAL = 32 };

/* The columns of a socket's series. Its events follow, then its levels, and then its domains. */
enum {
    PW_SOCKET_BUSY_S,  /* CPU time of all processes */
    PW_SOCKET_OTHER_S, /* less that of the ranks; near zero it is noise, and may be negative */
    PW_SOCKET_EVENTS
};

/* What else decides a socket's power. Each is stored as level x seconds. */
enum pw_socket_level {
    PW_LEVEL_SIBLING_CPUS, /* those that are busy while their core's other thread is */
    PW_LEVEL_MHZ,          /* of the ranks' busy CPUs; 0 if unknown */
    PW_SOCKET_LEVELS
};

/* The columns of a rank's series. Its events follow. */
enum {
    PW_RANK_CPU_S,
    PW_RANK_HELD_S, /* its share of the idle time of the CPUs that it is bound to */
    PW_RANK_EVENTS
};

extern const struct pw_timeline_limits pw_socket_timeline_limits, pw_rank_timeline_limits,
    pw_node_timeline_limits;
extern const struct pw_reservoir_limits pw_socket_reservoir_limits, pw_rank_reservoir_limits;

struct pw_tag {
    const char *key, *value;
};

struct pw_warning {
    const char *topic; /* a report gives one warning for each */
    const char *text;
};

struct pw_run {
    const char *run_id; /* shared by all files of one run, and by no others */
    const char *id, *launcher, *pwrwrap_version;
    int32_t ranks; /* 0 if the launcher did not say */
    int32_t quiet;
    double watts_per_cpu; /* 0 for the default */
    GArray *tags;
    struct pw_owner owner;
    const char *loaded_modules, *omp_num_threads; /* as the environment has them */
};

struct pw_source {
    const char *name;
    int32_t used;
    const char *reason, *remedy;
};

enum { PW_WHOLE_NODE = -1 }; /* in place of a socket */

struct pw_domain {
    const char *name, *kind, *source;
    int32_t socket, column; /* where its microjoules are; column -1 if in no timeline */
    int32_t in_total;
    int64_t update_ns;
    double limit_watts;
    double lost_seconds; /* of its meter_faults */
    int32_t integrated, shared;
    const char *whole; /* the domain that it is a part of, or empty */

    /* Only with PW_WHOLE_NODE. */
    int32_t package; /* -1 unless it covers just that one */
    double joules, idle_joules;
    double unproven_joules; /* might be the job's, or might not */
    /* A GPU with evidence has these two in place of the last two. */
    double unproven_seconds;
    int64_t observed_update_ns; /* 0 without evidence */
};

#define PW_JUMP_FAULT "jump"
#define PW_UNOPENED_FAULT "unopened"
#define PW_LONG_MEAN_FAULT "long-mean"

/* A stretch in which a domain's meter could not be believed. */
struct pw_meter_fault_row {
    int32_t domain;
    const char *kind;
    int64_t start_ns, end_ns;
    double lost_seconds;   /* 0 if the energy was only late */
    double counted_joules; /* what the meter gave for the lost time */
    double wrap_joules;    /* unless 0, what is missing is a multiple of this */
    int32_t regular;       /* its other readings are a series, from which a model can learn */

    double filled_joules, error_joules; /* not stored: the merge's, in place of counted_joules */
};

struct pw_node_gauge {
    const char *name, *kind, *unit;
    int32_t column; /* where its level x seconds is in the node's timeline, or -1 */
    double mean, lowest, highest;
    double seconds; /* for which it has readings */
    double limit;
};

struct pw_event {
    const char *name;
    int32_t counted, asked_for;
    const char *reason;
};

struct pw_node {
    const char *name, *host, *cpu_model, *kernel, *governor;
    const char *started;
    int64_t started_unix_ns, duration_ns;
    int64_t cpu_tick_ns; /* the step in which CPU times move */
    int32_t recorder_pid;
    double recorder_cpu_seconds;
    int32_t socket_count, local_rank_count;
    GArray *sources, *domains, *events, *warnings, *gauges;
    int32_t core_count;
    int32_t has_socket_levels;
    GArray *meter_faults;
    int32_t held_cpu_count; /* by the batch job; 0 if unknown */

    /* For an estimate; see hardware.h and node_profile.h. */
    const char *cpu_id, *profile_path, *profile;
    int32_t is_virtual;
    int64_t memory_bytes;
    double base_mhz;
};

struct pw_socket {
    int32_t package, cpu_count;
    const char *cpus;
    int32_t pinned;
    int64_t samples;
    double sampler_cpu_seconds;

    struct pw_series timeline;
    struct pw_series intervals; /* its times name phases by pw_phase.key */
};

#define PW_PAUSED_NAME "(paused)"
#define PW_OVERFLOW_NAME "(overflow)"

struct pw_region {
    const char *name;
    int32_t parent; /* an earlier region, or -1 */
};

struct pw_phase {
    int32_t region; /* -1 for none */
    int32_t key;    /* the same for this phase in all ranks of the node */
    const char *call;
    const char *stage; /* "before-mpi" or "after-mpi" for such unmarked time; else empty */
    int64_t calls;
    double seconds;
};

/* A phase's call is one of MPI, one that waits for a GPU, or empty. */
static inline bool pw_is_mpi_call(const char *call)
{
    return g_str_has_prefix(call, "MPI");
}

static inline bool pw_is_gpu_wait(const char *call)
{
    return *call && !pw_is_mpi_call(call);
}

/* One MPI call site followed by another, and the computation between them. */
struct pw_edge {
    int32_t from_site, to_site;
    int64_t count;
    double first_seconds, last_seconds;
    int64_t gap_count[PW_GAP_CLASSES]; /* class k is below 2 * 4^k microseconds */
    double gap_seconds[PW_GAP_CLASSES];
    int64_t stride; /* checkpoint k is the time of passage number k * stride */
    float checkpoint_seconds[PW_CHECKPOINTS];
    const char *call;      /* that is made at to_site */
    int64_t uneven_count;  /* passages after more or fewer calls than the one before took */
    int64_t skipped_count; /* an estimate of its passages among skipped calls; stride counts them */

    /* Not stored: the recorder's. */
    int64_t last_call_number, last_period;
    double skipped; /* skipped_count, before rounding */
    uint16_t checkpoint_count;
    uint16_t next_row; /* of the edge that followed it last */
};

static inline int64_t pw_edge_passages(const struct pw_edge *edge)
{
    return edge->count + edge->skipped_count;
}

/* A phase's part of the energy of a GPU, in runs from before GPUs had evidence. */
struct pw_gpu_energy {
    int32_t domain, phase;
    int32_t seen; /* the driver has listed the rank there; else only its environment names it */
    double joules;
    double unproven_joules, unresolved_joules; /* might be another user's, and another phase's */
};

/* A gauge during a phase. */
struct pw_level {
    int32_t gauge, phase;
    double integral, seconds;
};

/* What the rank has declared with pwrwrap_work. */
struct pw_rank_work {
    int32_t phase; /* -1 outside all regions */
    const char *unit;
    double amount;
};

struct pw_rank {
    int32_t rank, rank_index, pid;
    const char *command, *binding, *mpi_library, *identity_source;
    int64_t start_ns, end_ns;
    int32_t complete, interposed, mpi_seen;
    int32_t last_phase; /* -1 if unknown */
    int64_t calls_traced, calls_skipped;
    GArray *regions, *phases, *edges, *warnings;
    double sample_hz; /* 0 unless its code was sampled */
    int64_t lost_samples;
    GArray *segments, *callers, *threads, *stack_hits, *thread_hits;
    GArray *gpu_energy, *levels; /* in a spool, can be ahead of the node's domains and gauges */
    double interposer_seconds;
    double sibling_share, small_core_share; /* of its CPU time */
    GArray *gpu_times;
    GArray *kernel_names, *kernels;
    const char *build_id;
    int32_t thread_count; /* that did its work; 0 if unknown */
    const char *program;  /* empty unless another than its command may have been seen */
    int32_t has_exit_status, exit_status; /* as a shell gives it */
    GArray *event_hits;
    const char *precise_kind, *precise_reason; /* "ibs" or "pebs"; or empty, and why */
    GArray *site_modules, *sites, *site_sizes, *partners;
    GArray *work;
    GArray *io;
    struct pw_snapshots snapshots;

    /* The times in these name phases by their index above. */
    struct pw_series intervals;
    GPtrArray *timelines; /* a series for each socket; NULL for those where it never ran */
};

/* The one that it was seen to run, or else the one that its command names. */
static inline const char *pw_program_of_rank(const struct pw_rank *rank)
{
    return *rank->program ? rank->program : pw_program_of_command(rank->command);
}

struct pw_record {
    struct pw_run run;
    struct pw_node node;
    struct pw_series timeline; /* of the gauges, and of the domains of the whole node */
    GPtrArray *sockets;
    GPtrArray *gpus;  /* see pw_gpu_evidence_list */
    GPtrArray *ranks; /* by rank index; NULL for those whose data is missing */
};

extern const struct pw_schema pw_run_schema, pw_node_schema, pw_socket_schema, pw_rank_schema;
extern const struct pw_schema pw_tag_schema, pw_warning_schema, pw_event_schema;

struct pw_record *pw_record_create(void);
void pw_record_destroy(struct pw_record *record);
typedef struct pw_record pw_record;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_record, pw_record_destroy)

/* These create what is not there yet. Events and domains come first: they set the widths. */
struct pw_socket *pw_record_socket(struct pw_record *record, int index);
struct pw_rank *pw_record_rank(struct pw_record *record, int rank_index);
struct pw_series *pw_rank_timeline(struct pw_rank *rank, int socket);

void pw_record_drop_rank(struct pw_record *record, int rank_index);

/* NULL if it is not there. */
struct pw_rank *pw_record_find_rank(const struct pw_record *record, int rank_index);
struct pw_series *pw_rank_find_timeline(const struct pw_rank *rank, int socket);

/* Of a socket's series or, for PW_WHOLE_NODE, of the node's timeline. */
int pw_socket_width(const struct pw_node *node, int socket);

int pw_socket_level_column(const struct pw_node *node, enum pw_socket_level level);

/* Its mean during a row of a socket's series. NaN if it is unknown. */
double pw_socket_level(const struct pw_node *node, const struct pw_row *row,
                       enum pw_socket_level level);

/* Widens the node's timeline. Returns the new column, or -1 if there is no room. */
int pw_record_add_column(struct pw_record *record);

/* -1 if no socket has that package. */
int pw_record_socket_of(const struct pw_record *record, int package);

/* Whether the domain includes the socket's CPUs; a rest does where no package meter does. */
bool pw_domain_covers(const struct pw_record *record, const struct pw_domain *domain, int socket);

/* Whether a fault of that domain's meter overlaps the time. */
static inline bool pw_meter_was_faulty(const struct pw_node *node, int domain, int64_t start_ns,
                                       int64_t end_ns)
{
    PW_EACH (const struct pw_meter_fault_row, fault, node->meter_faults)
        if (fault->domain == domain && fault->start_ns < end_ns && fault->end_ns > start_ns)
            return true;
    return false;
}

/* Paused phases are not sampled. */
bool pw_phase_is_paused(const struct pw_rank *rank, int phase);

/* For data from a file: whether every index and number in it can be relied on. */
bool pw_node_is_valid(const struct pw_record *record);
bool pw_socket_is_valid(const struct pw_record *record, int index);
bool pw_rank_is_valid(const struct pw_record *record, const struct pw_rank *rank);
bool pw_rank_samples_are_valid(const struct pw_rank *rank);

static inline const struct pw_kernel_name *pw_kernel_name_of(const struct pw_rank *rank,
                                                             const struct pw_kernel *kernel)
{
    return PW_ROW(struct pw_kernel_name, rank->kernel_names, kernel->name);
}

static inline bool pw_is_row(const GArray *table, int64_t row)
{
    return row >= 0 && row < table->len;
}

static inline bool pw_is_row_or_none(const GArray *table, int64_t row)
{
    return row == -1 || pw_is_row(table, row);
}

/* Whether each row's parent is an earlier row or -1, and the tree no deeper than regions nest. */
bool pw_tree_is_valid(const GArray *rows, size_t parent_offset);

/* Why a socket of the node has no package meter, and the remedy. The caller frees it. */
char *pw_why_unmetered(const struct pw_node *node);

/* Adds it, or replaces the one of that topic. */
void pw_warn(GArray *warnings, const char *topic, const char *text);

#define PW_EACH_RANK(rank, record)                                           \
    for (guint rank##_at = 0; rank##_at < (record)->ranks->len; rank##_at++) \
        for (struct pw_rank *rank = (record)->ranks->pdata[rank##_at]; rank; rank = NULL)
