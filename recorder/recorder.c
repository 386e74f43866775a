#include "recorder/recorder.h"

#include "common/clock.h"
#include "recorder/batch_job.h"
#include "recorder/meter_faults.h"
#include "recorder/provenance.h"
#include "recorder/ranks/overhead.h"

#include <errno.h>
#include <sys/wait.h>

static bool has_meter(const struct pw_record *record, int socket)
{
    PW_EACH (const struct pw_domain, domain, record->node.domains)
        if (pw_domain_covers(record, domain, socket))
            return true;
    return false;
}

static bool is_fully_metered(const struct pw_record *record)
{
    for (int i = 0; i < record->node.socket_count; i++) {
        const struct pw_socket *socket = record->sockets->pdata[i];
        if (socket->cpu_count > 0 && !has_meter(record, i))
            return false;
    }
    return true;
}

static int check_sensors(const struct pw_recording *recording, GString *warnings,
                         struct pw_error *error)
{
    if (is_fully_metered(recording->record))
        return 0;
    g_autofree char *why = pw_why_unmetered(&recording->record->node);
    if (recording->options.require_sensors)
        return pw_fail(error, 0, "--require-sensors: %s", why);
    g_string_append_printf(warnings, "pwrwrap: warning: energy will be estimated: %s\n", why);
    return 0;
}

static int set_up(struct pw_recorder *recorder, int root_fd, GString *warnings,
                  struct pw_error *error)
{
    struct pw_recording *recording = &recorder->recording;
    if (pw_choose_events(recording->options.events, &recording->events, error) < 0 ||
        pw_topology_load(&recording->topology, error) < 0)
        return -1;
    recording->clock_seconds = pw_measure_clock_seconds();
    struct pw_sensors *sensors = recorder->sensors =
        pw_sensors_open(root_fd, PW_OPEN_QUICK | PW_OPEN_COMMANDS);
    recording->origin_ns = pw_now_ns(); /* only now, since LIKWID takes a while to start */
    recording->origin_ticks = pw_ticks();
    if (!sensors)
        return pw_fail(error, ENOMEM, "cannot look for sensors");
    recording->may_have_gpus = sensors->pending || (sensors->gpus && sensors->gpus->count > 0);
    pw_describe_recording(recording, &recorder->launch, sensors, root_fd);
    pw_describe_batch_job(recording->record, &recorder->launch);
    if (check_sensors(recording, warnings, error) < 0)
        return -1;
    return pw_claim_folder(recording->options.output, &recorder->launch, &recorder->claim, error);
}

int pw_recorder_start(struct pw_recorder *recorder, const struct pw_join *request,
                      GString *warnings, struct pw_error *error)
{
    struct pw_recording *recording = &recorder->recording;
    struct pw_claim *claim = &recorder->claim;
    struct pw_error no_root;
    recorder->launch = request->launch;
    recording->options = request->options;
    recording->record = pw_record_create();
    recording->local_ranks = g_ptr_array_new();
    recording->node_keys = pw_numbering_create();
    int root_fd = pw_open_sysroot(&no_root); /* stays open, for sensors that start late */
    if (root_fd < 0)
        pw_warn(recording->record->node.warnings, "sysroot", no_root.text);
    if (set_up(recorder, root_fd, warnings, error) < 0)
        return -1;
    if (!is_fully_metered(recording->record))
        pw_slurm_energy_start(&recorder->slurm_energy, recording->record, &recorder->launch, claim,
                              root_fd);
    recorder->node_log = pw_node_log_create(recording, recorder->sensors, root_fd);
    recorder->relays = pw_gpu_relays_create(recording, recorder->sensors, recorder->node_log);
    error->text[0] = '\0'; /* a folder that was passed over is no failure */
    recording->record->run.run_id = claim->run_id;
    recorder->kernels = pw_kernel_log_create(recording, recorder->node_log, warnings);
    recorder->stacks = pw_stack_sampler_create(recording, request->launch.local_size, warnings);
    recorder->samplers = pw_samplers_create(recording, recorder->sensors, recorder->stacks);
    if (!claim->first) /* one node speaks for the job; the report covers all */
        g_string_truncate(warnings, 0);
    if (claim->first && claim->moved && recording->options.output[0]) {
        struct pw_error note;
        pw_fail(&note, 0, "%s holds another run, so this one goes to %s", recording->options.output,
                claim->dir);
        g_string_append_printf(warnings, "pwrwrap: %s\n", note.text);
    }
    return 0;
}

struct pw_local_rank *pw_recorder_add_rank(struct pw_recorder *recorder,
                                           const struct pw_join *request,
                                           struct pw_process_handle process, struct pw_error *error)
{
    struct pw_recording *recording = &recorder->recording;
    if (recording->local_ranks->len == PW_MAX_LOCAL_RANKS || request->launch.rank >= PW_MAX_RANKS) {
        pw_fail(error, 0, "more than %d ranks on a node, or %d in all", PW_MAX_LOCAL_RANKS,
                PW_MAX_RANKS);
        return NULL;
    }
    pw_node_log_resume(recorder->node_log);
    if (pw_samplers_start(recorder->samplers, error) < 0)
        return NULL;
    g_mutex_lock(&recording->lock);
    struct pw_local_rank *local = pw_local_rank_create(recording, request, process);
    pw_gpu_relays_add_rank(recorder->relays, local, request->gpu_files_key);
    pw_stack_sampler_add(recorder->stacks, local);
    g_mutex_unlock(&recording->lock);
    recorder->live_count++;
    return local;
}

/* A program that the interposer cannot enter says no goodbye, so the kernel is asked. */
void pw_recorder_end_rank(struct pw_recorder *recorder, struct pw_local_rank *local,
                          bool said_goodbye)
{
    int status = said_goodbye ? 0 : pw_process_wait_status(local->process, local->pid_fd);
    g_mutex_lock(&recorder->recording.lock);
    pw_stack_sampler_end(recorder->stacks, local);
    if (!said_goodbye && status >= 0)
        pw_note_wait_status(local->rank, status);
    if (!said_goodbye && status >= 0 && WIFEXITED(status) && !local->pages.lead)
        pw_unrecorded_note_silent_exit(&local->unrecorded, local->rank);
    pw_kernel_log_end_rank(recorder->kernels, local, recorder->live_count == 1);
    pw_local_rank_end(local, status >= 0 && WIFEXITED(status));
    if (status >= 0 && WIFSIGNALED(status) && pw_local_rank_stage(local) != PW_AFTER_MPI)
        local->rank->complete = false;
    else if (status >= 0 && WIFSIGNALED(status))
        pw_warn(
            local->rank->warnings, PW_LATE_CRASH_TOPIC,
            pw_intern_printf("it crashed or was killed after finalizing MPI, with signal %d (%s)",
                             WTERMSIG(status), g_strsignal(WTERMSIG(status))));
    g_mutex_unlock(&recorder->recording.lock);
    if (--recorder->live_count == 0) {
        pw_samplers_stop(recorder->samplers);
        pw_node_log_pause(recorder->node_log);
    }
    pw_slurm_energy_end_rank(&recorder->slurm_energy, said_goodbye, recorder->live_count == 0);
}

int pw_recorder_save(struct pw_recorder *recorder, struct pw_error *error)
{
    struct pw_recording *recording = &recorder->recording;
    g_mutex_lock(&recording->lock);
    for (guint i = 0; i < recording->local_ranks->len; i++)
        pw_local_rank_collect(recording->local_ranks->pdata[i]);
    pw_collect_meter_faults(recording, recorder->sensors);
    recording->record->node.recorder_cpu_seconds =
        pw_seconds(pw_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    g_mutex_unlock(&recording->lock);
    return pw_spool_save(recorder->claim.spool, recording->record, &recording->lock, error);
}
