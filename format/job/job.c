#include "format/job/job.h"

#include "format/hdf5/h5.h"

#include <math.h>

#define PW_STRUCT struct pw_job_node
static const struct pw_schema node_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("cpu_model", cpu_model, ""),
              PW_FIELD("governor", governor, ""), PW_FIELD("seconds", seconds, "s"),
              PW_FIELD("joules", joules, "J"), PW_FIELD("idle_joules", idle_joules, "J"),
              PW_FIELD("other_joules", other_joules, "J"),
              PW_FIELD("recorder_cpu_seconds", recorder_cpu_seconds, "s"),
              PW_FIELD("socket_count", socket_count, ""), PW_FIELD("cpu_count", cpu_count, ""),
              PW_FIELD("started_unix_ns", started_unix_ns, "ns"),
              PW_FIELD("sampler_cpu_seconds", sampler_cpu_seconds, "s"),
              PW_FIELD("core_count", core_count, ""),
              PW_FIELD("held_cpu_count", held_cpu_count, ""), PW_FIELD("cpu_id", cpu_id, ""),
              PW_FIELD("is_virtual", is_virtual, ""), PW_FIELD("memory_bytes", memory_bytes, "B"),
              PW_FIELD("load", load, ""), PW_FIELD("mhz", mhz, "MHz"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_source
static const struct pw_schema source_schema =
    PW_SCHEMA(PW_FIELD("node", node, ""), PW_FIELD("name", name, ""), PW_FIELD("used", used, ""),
              PW_FIELD("reason", reason, ""), PW_FIELD("remedy", remedy, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_domain
static const struct pw_schema domain_schema = PW_SCHEMA(
    PW_FIELD("node", node, ""), PW_FIELD("name", name, ""), PW_FIELD("kind", kind, ""),
    PW_FIELD("source", source, ""), PW_FIELD("joules", joules, "J"),
    PW_FIELD("in_total", in_total, ""), PW_FIELD("lost_seconds", lost_seconds, "s"),
    PW_FIELD("model", model, ""), PW_FIELD("intervals", intervals, ""),
    PW_FIELD("explained", explained, ""), PW_FIELD("misfit", misfit, ""),
    PW_FIELD("static_watts", static_watts, "W"), PW_FIELD("integrated", integrated, ""),
    PW_FIELD("shared", shared, ""), PW_FIELD("rank_count", rank_count, ""),
    PW_FIELD("idle_joules", idle_joules, "J"), PW_FIELD("limit_watts", limit_watts, "W"),
    PW_FIELD("share_at_limit", share_at_limit, ""), PW_FIELD("held_out_error", held_out_error, ""),
    PW_FIELD("update_seconds", update_seconds, "s"), PW_FIELD("lag_seconds", lag_seconds, "s"),
    PW_FIELD("seen_share", seen_share, ""), PW_FIELD("joules_error", joules_error, "J"),
    PW_FIELD("basis", basis, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_power
static const struct pw_schema power_schema =
    PW_SCHEMA(PW_FIELD("kind", kind, ""), PW_FIELD("start_seconds", start_seconds, "s"),
              PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_phase_power
static const struct pw_schema phase_power_schema =
    PW_SCHEMA(PW_FIELD("phase", phase, ""), PW_FIELD("start_seconds", start_seconds, "s"),
              PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_gauge
static const struct pw_schema gauge_schema =
    PW_SCHEMA(PW_FIELD("node", node, ""), PW_FIELD("name", name, ""), PW_FIELD("kind", kind, ""),
              PW_FIELD("unit", unit, ""), PW_FIELD("mean", mean, ""),
              PW_FIELD("lowest", lowest, ""), PW_FIELD("highest", highest, ""),
              PW_FIELD("limit", limit, ""), PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_level
static const struct pw_schema level_schema =
    PW_SCHEMA(PW_FIELD("kind", kind, ""), PW_FIELD("unit", unit, ""), PW_FIELD("mean", mean, ""),
              PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_region
static const struct pw_schema region_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("parent", parent, ""),
              PW_FIELD("calls", calls, ""), PW_FIELD("seconds", seconds, "s"),
              PW_FIELD("joules", joules, "J"), PW_FIELD("joules_error", joules_error, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_phase
static const struct pw_schema phase_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("region", region, ""), PW_FIELD("call", call, ""),
    PW_FIELD("calls", calls, ""), PW_FIELD("seconds", seconds, "s"),
    PW_FIELD("joules", joules, "J"), PW_FIELD("joules_error", joules_error, "J"),
    PW_FIELD("unseparated_joules", unseparated_joules, "J"),
    PW_FIELD("package_joules", package_joules, "J"), PW_FIELD("dram_joules", dram_joules, "J"),
    PW_FIELD("first_count", first_count, ""), PW_FIELD("count_count", count_count, ""),
    PW_FIELD("gpu_joules", gpu_joules, "J"), PW_FIELD("rest_joules", rest_joules, "J"),
    PW_FIELD("first_level", first_level, ""), PW_FIELD("level_count", level_count, ""),
    PW_FIELD("gpu_idle_seconds", gpu_idle_seconds, "s"),
    PW_FIELD("gpu_idle_joules", gpu_idle_joules, "J"), PW_FIELD("cpu_seconds", cpu_seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_count
static const struct pw_schema count_schema =
    PW_SCHEMA(PW_FIELD("event", event, ""), PW_FIELD("count", count, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_rank
static const struct pw_schema rank_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("node", node, ""), PW_FIELD("binding", binding, ""),
    PW_FIELD("complete", complete, ""), PW_FIELD("seconds", seconds, "s"),
    PW_FIELD("joules", joules, "J"), PW_FIELD("joules_error", joules_error, "J"),
    PW_FIELD("first_phase", first_phase, ""), PW_FIELD("phase_count", phase_count, ""),
    PW_FIELD("iterations", iterations, ""), PW_FIELD("iterations_exact", iterations_exact, ""),
    PW_FIELD("setup_seconds", setup_seconds, "s"), PW_FIELD("loop_seconds", loop_seconds, "s"),
    PW_FIELD("teardown_seconds", teardown_seconds, "s"),
    PW_FIELD("setup_joules", setup_joules, "J"), PW_FIELD("loop_joules", loop_joules, "J"),
    PW_FIELD("teardown_joules", teardown_joules, "J"),
    PW_FIELD("joules_per_iteration", joules_per_iteration, "J"), PW_FIELD("drift", drift, ""),
    PW_FIELD("first_stretch", first_stretch, ""), PW_FIELD("stretch_count", stretch_count, ""),
    PW_FIELD("cpu_seconds", cpu_seconds, "s"),
    PW_FIELD("interposer_seconds", interposer_seconds, "s"),
    PW_FIELD("thread_count", thread_count, ""), PW_FIELD("loop_call", loop_call, ""),
    PW_FIELD("drift_error", drift_error, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_stretch
static const struct pw_schema stretch_schema =
    PW_SCHEMA(PW_FIELD("first_iteration", first_iteration, ""),
              PW_FIELD("joules_per_iteration", joules_per_iteration, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_work
static const struct pw_schema work_schema = PW_SCHEMA(
    PW_FIELD("region", region, ""), PW_FIELD("unit", unit, ""), PW_FIELD("amount", amount, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job
const struct pw_schema pw_job_schema = PW_SCHEMA(
    PW_FIELD("id", id, ""), PW_FIELD("run_id", run_id, ""), PW_FIELD("command", command, ""),
    PW_FIELD("started", started, ""), PW_FIELD("launcher", launcher, ""),
    PW_FIELD("mpi_library", mpi_library, ""), PW_FIELD("pwrwrap_version", pwrwrap_version, ""),
    PW_FIELD("energy_kind", energy_kind, ""), PW_FIELD("model", model, ""),
    PW_FIELD("requested_model", requested_model, ""), PW_FIELD("inputs", inputs, ""),
    PW_FIELD("rank_count", rank_count, ""), PW_FIELD("node_count", node_count, ""),
    PW_FIELD("complete", complete, ""), PW_FIELD("mpi_seen", mpi_seen, ""),
    PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"),
    PW_FIELD("rank_joules", rank_joules, "J"),
    PW_FIELD("rank_joules_error", rank_joules_error, "J"), PW_FIELD("mpi_joules", mpi_joules, "J"),
    PW_FIELD("mpi_joules_error", mpi_joules_error, "J"), PW_FIELD("idle_joules", idle_joules, "J"),
    PW_FIELD("idle_joules_error", idle_joules_error, "J"),
    PW_FIELD("other_joules", other_joules, "J"),
    PW_FIELD("other_joules_error", other_joules_error, "J"),
    PW_TABLE_OF("tags", tags, pw_tag_schema), PW_TABLE_OF("warnings", warnings, pw_warning_schema),
    PW_TABLE_OF("nodes", nodes, node_schema), PW_TABLE_OF("sources", sources, source_schema),
    PW_TABLE_OF("domains", domains, domain_schema), PW_TABLE_OF("events", events, pw_event_schema),
    PW_TABLE_OF("regions", regions, region_schema), PW_TABLE_OF("phases", phases, phase_schema),
    PW_TABLE_OF("ranks", ranks, rank_schema), PW_TABLE_OF("rank_phases", rank_phases, phase_schema),
    PW_TABLE_OF("counts", counts, count_schema),
    PW_TABLE_OF("stretches", stretches, stretch_schema), PW_TABLE_OF("power", power, power_schema),
    PW_TABLE_OF("gauges", gauges, gauge_schema), PW_TABLE_OF("levels", levels, level_schema),
    PW_FIELD("outside_joules", external_joules, "J"), PW_FIELD("outside_scale", external_scale, ""),
    PW_FIELD("sample_hz", sample_hz, "Hz"), PW_FIELD("samples", samples, ""),
    PW_FIELD("lost_samples", lost_samples, ""),
    PW_TABLE_OF("modules", modules, pw_job_module_schema),
    PW_TABLE_OF("places", places, pw_job_place_schema),
    PW_TABLE_OF("functions", functions, pw_job_function_schema),
    PW_TABLE_OF("phase_functions", phase_functions, pw_job_share_schema),
    PW_TABLE_OF("rank_functions", rank_functions, pw_job_share_schema),
    PW_TABLE_OF("lines", lines, pw_job_line_schema),
    PW_TABLE_OF("frames", frames, pw_job_frame_schema),
    PW_TABLE_OF("threads", threads, pw_job_thread_schema),
    PW_FIELD("model_version", model_version, ""),
    PW_TABLE_OF("kernels", kernels, pw_job_kernel_schema),
    PW_TABLE_OF("region_kernels", region_kernels, pw_job_kernel_share_schema),
    PW_TABLE_OF("rank_kernels", rank_kernels, pw_job_kernel_share_schema), PW_OWNER_FIELDS,
    PW_FIELD("program", program, ""), PW_FIELD("has_exit_status", has_exit_status, ""),
    PW_FIELD("exit_status", exit_status, ""), PW_FIELD("outside_source", external_source, ""),
    PW_TABLE_OF("instructions", instructions, pw_job_instruction_schema),
    PW_TABLE_OF("function_counts", function_counts, pw_job_function_count_schema),
    PW_FIELD("stacks", stacks, ""), PW_FIELD("precise_kind", precise_kind, ""),
    PW_FIELD("precise_reason", precise_reason, ""), PW_TABLE_OF("sites", sites, pw_job_site_schema),
    PW_TABLE_OF("site_places", site_places, pw_job_site_place_schema),
    PW_TABLE_OF("rank_sites", rank_sites, pw_job_rank_site_schema),
    PW_TABLE_OF("site_sizes", site_sizes, pw_job_site_size_schema),
    PW_TABLE_OF("rank_matrix", rank_matrix, pw_job_flow_schema),
    PW_TABLE_OF("node_matrix", node_matrix, pw_job_flow_schema),
    PW_TABLE_OF("partners", partners, pw_job_partner_schema),
    PW_TABLE_OF("phase_power", phase_power, phase_power_schema),
    PW_TABLE_OF("work", work, work_schema), PW_FIELD("build_id", build_id, ""),
    PW_FIELD("loaded_modules", loaded_modules, ""),
    PW_FIELD("omp_num_threads", omp_num_threads, ""),
    PW_TABLE_OF("io_sites", waits.io_sites, pw_job_io_site_schema),
    PW_TABLE_OF("rank_io", waits.io, pw_job_io_schema),
    PW_TABLE_OF("waits", waits.rows, pw_job_wait_schema),
    PW_TABLE_OF("rank_waits", waits.ranks, pw_job_rank_wait_schema),
    PW_FIELD("snapshot_count", waits.snapshots, ""),
    PW_FIELD("snapshot_seconds", waits.period_seconds, "s"),
    PW_FIELD("clock_offset_seconds", waits.clock_offset_seconds, "s"),
    PW_FIELD("clock_error_seconds", waits.clock_error_seconds, "s"),
    PW_FIELD("clocks_compared", waits.clocks_compared, ""));
#undef PW_STRUCT

struct pw_job *pw_job_create(void)
{
    struct pw_job *job = g_new0(struct pw_job, 1);
    pw_object_init(job, &pw_job_schema);
    return job;
}

void pw_job_destroy(struct pw_job *job)
{
    if (job)
        pw_object_clear(job, &pw_job_schema);
    g_free(job);
}

static void make_fields_valid(void *object, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema)
        if (field->type == PW_TEXT)
            *(const char **)pw_field_at(object, field) =
                pw_valid_text(pw_field_text(object, field));
}

void pw_job_make_text_valid(struct pw_job *job)
{
    make_fields_valid(job, &pw_job_schema);
    PW_EACH_FIELD (field, &pw_job_schema) {
        const GArray *table = field->type == PW_TABLE ? pw_field_table(job, field) : NULL;
        for (size_t i = 0; table && i < table->len; i++)
            make_fields_valid(table->data + i * field->rows->size, field->rows);
    }
}

static bool fill(hid_t file, const void *job)
{
    return pw_h5_write_object(file, job, &pw_job_schema);
}

int pw_job_write(const struct pw_job *job, const char *path, struct pw_error *error)
{
    return pw_h5_save(path, PW_JOB_FORMAT, fill, job, error);
}

static bool is_range_of(const GArray *table, int64_t first, int64_t count)
{
    return first >= 0 && count >= 0 && first + count <= table->len;
}

static bool has_sound_phases(const struct pw_job *job, const GArray *phases)
{
    PW_EACH (const struct pw_job_phase, phase, phases)
        if (!pw_is_row_or_none(job->regions, phase->region) ||
            !is_range_of(job->counts, phase->first_count, phase->count_count) ||
            !is_range_of(job->levels, phase->first_level, phase->level_count))
            return false;
    return true;
}

static bool has_sound_totals(const struct pw_job *job)
{
    PW_EACH_FIELD (field, &pw_job_schema) {
        double value = field->type == PW_DOUBLE ? *(const double *)pw_field_at(job, field) : 0;
        if (!isfinite(value) || value < 0)
            return false;
    }
    return job->rank_count >= 0 && job->rank_count <= PW_MAX_RANKS && job->node_count >= 0 &&
           job->node_count <= PW_MAX_RANKS;
}

static bool has_sound_shares(const struct pw_job *job, const GArray *shares)
{
    PW_EACH (const struct pw_job_share, share, shares)
        if (!pw_is_row(job->phases, share->phase) || !pw_is_row(job->functions, share->function))
            return false;
    return true;
}

static bool has_sound_frames(const struct pw_job *job)
{
    int32_t row = 0;
    PW_EACH (const struct pw_job_frame, frame, job->frames)
        if (frame->parent < -1 || frame->parent >= row++ || !pw_is_row(job->phases, frame->phase) ||
            !pw_is_row(job->functions, frame->function))
            return false;
    return true;
}

static bool has_sound_functions(const struct pw_job *job)
{
    PW_EACH (const struct pw_job_place, place, job->places)
        if (!pw_is_row(job->modules, place->module) || !pw_is_row(job->functions, place->function))
            return false;
    PW_EACH (const struct pw_job_line, line, job->lines)
        if (!pw_is_row(job->functions, line->function))
            return false;
    PW_EACH (const struct pw_job_instruction, instruction, job->instructions)
        if (!pw_is_row(job->modules, instruction->module) ||
            !pw_is_row(job->functions, instruction->outer_function) ||
            !pw_is_row(job->functions, instruction->function))
            return false;
    PW_EACH (const struct pw_job_function_count, count, job->function_counts)
        if (!pw_is_row(job->functions, count->function))
            return false;
    return has_sound_shares(job, job->phase_functions) &&
           has_sound_shares(job, job->rank_functions) && has_sound_frames(job);
}

static bool has_sound_kernel_shares(const struct pw_job *job, const GArray *shares)
{
    PW_EACH (const struct pw_job_kernel_share, share, shares)
        if (!pw_is_row_or_none(job->regions, share->region) ||
            !pw_is_row(job->kernels, share->kernel))
            return false;
    return true;
}

static bool has_sound_sites(const struct pw_job *job)
{
    return pw_site_tables_are_valid(job->sites, job->site_places, job->rank_sites,
                                    job->site_sizes) &&
           pw_flows_are_valid(job->rank_matrix, job->rank_count) &&
           pw_flows_are_valid(job->node_matrix, job->nodes->len);
}

static bool is_sound(const struct pw_job *job)
{
    if (!has_sound_totals(job) ||
        !pw_tree_is_valid(job->regions, offsetof(struct pw_job_region, parent)))
        return false;
    PW_EACH (const struct pw_job_phase_power, row, job->phase_power)
        if (row->phase < PW_OTHERS_PHASE || row->phase >= (int64_t)job->phases->len)
            return false;
    PW_EACH (const struct pw_job_work, work, job->work)
        if (!pw_is_row_or_none(job->regions, work->region))
            return false;
    PW_EACH (const struct pw_job_count, count, job->counts)
        if (!pw_is_row(job->events, count->event))
            return false;
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        if (!is_range_of(job->rank_phases, rank->first_phase, rank->phase_count) ||
            !is_range_of(job->stretches, rank->first_stretch, rank->stretch_count))
            return false;
    return has_sound_phases(job, job->phases) && has_sound_phases(job, job->rank_phases) &&
           has_sound_functions(job) && has_sound_sites(job) &&
           pw_job_waits_are_valid(&job->waits, job->regions, job->phases, job->sites) &&
           has_sound_kernel_shares(job, job->region_kernels) &&
           has_sound_kernel_shares(job, job->rank_kernels);
}

struct pw_job *pw_job_read(const char *path, struct pw_error *error)
{
    g_auto(pw_hid) file = pw_h5_open(path, PW_JOB_FORMAT, error);
    if (file < 0)
        return NULL;
    g_autoptr(pw_job) job = pw_job_create();
    if (!pw_h5_read_object(file, job, &pw_job_schema) || !is_sound(job)) {
        pw_h5_damaged(error);
        return NULL;
    }
    if (!*job->program && !job->owner.is_allocation)
        job->program = pw_program_of_command(job->command);
    pw_job_make_text_valid(job);
    return g_steal_pointer(&job);
}
