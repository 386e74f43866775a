/* link.h - how the wrapper and the interposer talk to the recorder.
 *
 * The recorder listens on an abstract Unix socket. Each message travels on a connection of its
 * own, so the application keeps no descriptor that it could close or hand down. The socket
 * functions are async-signal-safe, and return -1 with errno set on failure.
 *
 * Only the recorder's own user may join. Each rank then gets a secret, which its processes inherit
 * and put in every message. So they are known in any namespace and as any user, and no others are.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Changes with this header, page.h or mpi_calls.def: all parts must come from one build. */
#define PW_LINK_VERSION 6

/* Tells a rank's processes where they belong: "SOCKET:RANK_PID:FLAGS:KEY:SECRET:NETWORK". */
#define PW_LINK_VARIABLE "PWRWRAP_LINK"

/* A folder in which each launch gets a run of its own, unless it names an output. */
#define PW_STEPS_VARIABLE "PWRWRAP_STEPS"

/* As --files. The Slurm plugin sets it to the site's default. */
#define PW_FILES_VARIABLE "PWRWRAP_FILES"

enum {
    PW_LINK_PAUSED = 1,
    PW_LINK_SPEAKS_FOR_NODE = 2,
    /* The Slurm plugin has set it, with no socket yet: the first process of a rank fills that in.
     * Such a link is padded to its full size, so that it can be rewritten in place. */
    PW_LINK_AUTOMATIC = 4,
    PW_LINK_NEXT_IS_RANK = 8, /* else ranks are still to be launched, as from a batch script */
    PW_LINK_SILENT = 16,      /* the user has not asked to be profiled */
    PW_LINK_SAMPLED = 32,     /* the page has histories: for --sample-source, and for GPUs */
    /* The recorder cannot find the rank's processes by number, so each passes its /proc folder. */
    PW_LINK_PASSES_PROC = 64,
};

#define PW_NO_LAUNCHER "none"
#define PW_SRUN "srun"

enum { PW_SOCKET_NAME_SIZE = 64, PW_RECORDER_LISTEN_FD = 3, PW_MAX_REPLY = 1024 };
enum { PW_MOST_RANKS_SUMMARISED = 256 };
enum { PW_LINK_SIZE = PW_SOCKET_NAME_SIZE + 80 };

struct pw_link {
    char socket[PW_SOCKET_NAME_SIZE]; /* empty if there is no recorder */
    int32_t rank_pid, flags;
    uint64_t key; /* the launch's */
    uint64_t secret;
    uint64_t network; /* the pw_network_id in which the rank joined */
};

/* What the launcher's variables say. A count that they do not give is 0. */
struct pw_launch {
    char launcher[16];
    char id[96];  /* fit for a file name */
    uint64_t key; /* the same for all ranks of a launch, and for no other launch */
    char node[72];
    int32_t rank, size, local_rank, local_size;
    bool in_slurm; /* then id and node are Slurm's, which PMIx does not improve on */
};

struct pw_options {
    char output[PATH_MAX];
    char tags[2048]; /* KEY=VALUE strings one after another, then an empty one */
    char events[1024];
    double interval_ms;                     /* 0: as short as the CPU budget allows */
    double watts_per_cpu;                   /* 0: the default */
    double sample_hz;                       /* of --sample-source; 0: the default */
    double delay_seconds, duration_seconds; /* the window that is profiled; 0: no bound */
    bool sample_source, start_paused, require_sensors, quiet, no_kokkos;
    bool gpu_kernels, no_gpu_ranges, no_io, has_node_files;
    bool has_other_nvtx_tool, has_other_cuda_tool; /* by the environment */
};

enum pw_message_kind {
    PW_JOIN,       /* a rank starts; carries its /proc folder, and gets a pw_join_reply */
    PW_LOADED,     /* a process of the rank has the interposer */
    PW_ATTACH,     /* carries a process's page */
    PW_IDENTITY,   /* MPI is up */
    PW_FINALIZED,  /* MPI is down */
    PW_EXITING,    /* a process exits. If the rank's own does, the node's last gets a lone '\0', and
                      then text for its stderr */
    PW_GOODBYE,    /* the rank is over, though its process goes on */
    PW_LISTEN,     /* carries one more socket to listen on */
    PW_UNRECORDED, /* something is missed; the first rank to say so gets text for its stderr */
    /* Carries a socket for a GPU relay. The recorder writes a byte to it if it wants one there, and
     * closes the message's connection once the rank's GPUs are metered. */
    PW_GPU_RELAY,
    PW_FINALIZING, /* MPI is going down, so the node's end is near */
};

#define PW_GPU_RELAY_WAIT_NS INT64_C(1000000000) /* for which a rank waits for that */

struct pw_header {
    uint32_t version;
    uint32_t kind;
    uint64_t secret;
    int32_t pid; /* the sender, as it numbers itself */
};

struct pw_join {
    struct pw_header header;
    struct pw_launch launch;
    struct pw_options options;
    char command[4096];
    int32_t rank_pid;       /* the process that pwrwrap becomes, or that it joins for */
    bool has_own_container; /* a pid namespace, which ends with this rank */
    bool has_socket_file;   /* it may have made the pw_link_file */
    uint64_t gpu_files_key; /* see device_files.h; 0 if it offers no relay */
};

struct pw_loaded {
    struct pw_header header;
    uint64_t root; /* its pw_root_id */
};

struct pw_exiting {
    struct pw_header header;
    uint64_t ticks;
    int64_t cpu_ns;
    int32_t status;
    bool has_lost_message; /* the recorder did not take one in time */
};

enum pw_unrecorded_cause {
    PW_ENVIRONMENT_CLEARED,
    PW_INTERPOSER_UNREADABLE,
    PW_PRIVILEGED, /* the loader ignores LD_PRELOAD */
    PW_NO_PAGE,
    PW_CONTAINER, /* unless a process inside is heard from. Carries the rank's stderr */
    PW_CAUSE_COUNT
};

struct pw_unrecorded {
    struct pw_header header;
    uint32_t cause;
    int32_t errnum;
    uint64_t root;
    bool takes_ranks_place; /* by exec */
    char program[256];
};

struct pw_identity {
    struct pw_header header;
    char mpi_library[256];
    bool from_pmix; /* else the rest is unknown, but for a size that MPI has given */
    int32_t rank, size;
    char node[72];
    char job[256];
};

union pw_message {
    struct pw_header header;
    struct pw_join join;
    struct pw_loaded loaded;
    struct pw_identity identity;
    struct pw_exiting exiting;
    struct pw_unrecorded unrecorded;
};

enum pw_join_status {
    PW_ACCEPTED, /* text holds warnings, if any */
    PW_REFUSED,  /* text says why the application must not start */
    PW_TAKEN,    /* this recorder has had that rank already: it records an earlier command */
    PW_UNABLE,   /* text says why nothing is recorded; it is no mistake, so the application runs */
};

struct pw_join_reply {
    uint32_t status;
    int32_t flags; /* to add to the link's */
    uint64_t secret;
    char text[2048];
};

/* Text that is NULL or no link gives an empty one. */
struct pw_link pw_link_parse(const char *text);
void pw_link_format(const struct pw_link *link, char text[PW_LINK_SIZE]);

/* 0 for "rank" and 1 for "node", in any case; else -1. */
int pw_parse_files(const char *text);

/* Whether a program, by its path, starts ranks or helps to, and so is none itself. */
bool pw_is_launcher(const char *program);

/* Whether it is one of pwrwrap's own. */
bool pw_is_own_program(const char *program);

/* How long a message waits for room in the queue of a recorder that is held up. */
#define PW_LINK_PATIENCE_NS INT64_C(5000000000)

/* Sends one message to a link's recorder. Returns the connection. passed_fd may be -1. */
int pw_link_deliver(const struct pw_link *link, enum pw_message_kind kind,
                    struct pw_header *message, size_t size, int passed_fd);

/* The same with a deadline of the caller's, which is monotonic. Past it, errno is EAGAIN. */
int pw_link_deliver_by(const struct pw_link *link, enum pw_message_kind kind,
                       struct pw_header *message, size_t size, int passed_fd, int64_t deadline_ns);

/* A message that is only a header, and wants no answer. */
void pw_link_tell(const struct pw_link *link, enum pw_message_kind kind, int passed_fd);

struct pw_header pw_link_header(const struct pw_link *link, enum pw_message_kind kind);

/* A name that starts with a slash is a file's, and any other is abstract.
 * Fails with EADDRINUSE if the name is taken. The caller listens. */
int pw_link_bind(const char *name);

/* Never blocks. Fails with EPERM unless the listener is this user, the one in the name, or root. */
int pw_link_connect(const char *name);
int pw_link_connect_by(const char *name, int64_t deadline_ns);

/* Sends a new socket of the link's name over a connection, so that the recorder listens in the
 * caller's network namespace too. */
int pw_link_extend(const struct pw_link *link, int connection_fd);

/* Where ranks that share no network namespace find the socket of that name. */
void pw_link_file(const char *output, const char *name, char path[PATH_MAX]);

/* passed_fd may be -1. */
int pw_link_send(int fd, const void *message, size_t size, int passed_fd);

/* Returns the message's size, or 0 once the peer has closed. deadline_ns is monotonic.
 * *passed_fd, if asked for, is the descriptor that came along, or -1. */
int pw_link_receive(int fd, void *message, size_t size, int *passed_fd, int64_t deadline_ns);
