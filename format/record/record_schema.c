/* What is stored of a record, and under which names. schema.h says what may change here. */
#include "format/record/record.h"

#define PW_STRUCT struct pw_tag
const struct pw_schema pw_tag_schema =
    PW_SCHEMA(PW_FIELD("key", key, ""), PW_FIELD("value", value, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_warning
const struct pw_schema pw_warning_schema =
    PW_SCHEMA(PW_FIELD("topic", topic, ""), PW_FIELD("text", text, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_run
const struct pw_schema pw_run_schema = PW_SCHEMA(
    PW_FIELD("run_id", run_id, ""), PW_FIELD("id", id, ""), PW_FIELD("launcher", launcher, ""),
    PW_FIELD("pwrwrap_version", pwrwrap_version, ""), PW_FIELD("ranks", ranks, ""),
    PW_FIELD("quiet", quiet, ""), PW_FIELD("watts_per_cpu", watts_per_cpu, "W"),
    PW_TABLE_OF("tags", tags, pw_tag_schema), PW_OWNER_FIELDS,
    PW_FIELD("loaded_modules", loaded_modules, ""),
    PW_FIELD("omp_num_threads", omp_num_threads, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_source
static const struct pw_schema source_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("used", used, ""),
              PW_FIELD("reason", reason, ""), PW_FIELD("remedy", remedy, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_domain
static const struct pw_schema domain_schema = PW_SCHEMA(
    PW_FIELD("name", name, ""), PW_FIELD("kind", kind, ""), PW_FIELD("source", source, ""),
    PW_FIELD("socket", socket, ""), PW_FIELD("column", column, ""),
    PW_FIELD("in_total", in_total, ""), PW_FIELD("update_ns", update_ns, "ns"),
    PW_FIELD("limit_watts", limit_watts, "W"), PW_FIELD("lost_seconds", lost_seconds, "s"),
    PW_FIELD("integrated", integrated, ""), PW_FIELD("shared", shared, ""),
    PW_FIELD("whole", whole, ""), PW_FIELD("package", package, ""), PW_FIELD("joules", joules, "J"),
    PW_FIELD("idle_joules", idle_joules, "J"), PW_FIELD("doubtful_joules", unproven_joules, "J"),
    PW_FIELD("doubtful_seconds", unproven_seconds, "s"),
    PW_FIELD("observed_update_ns", observed_update_ns, "ns"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_meter_fault_row
static const struct pw_schema meter_fault_schema = PW_SCHEMA(
    PW_FIELD("domain", domain, ""), PW_FIELD("kind", kind, ""),
    PW_FIELD("start_ns", start_ns, "ns"), PW_FIELD("end_ns", end_ns, "ns"),
    PW_FIELD("lost_seconds", lost_seconds, "s"), PW_FIELD("counted_joules", counted_joules, "J"),
    PW_FIELD("wrap_joules", wrap_joules, "J"), PW_FIELD("regular", regular, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_node_gauge
static const struct pw_schema gauge_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("kind", kind, ""), PW_FIELD("unit", unit, ""),
              PW_FIELD("column", column, ""), PW_FIELD("mean", mean, ""),
              PW_FIELD("lowest", lowest, ""), PW_FIELD("highest", highest, ""),
              PW_FIELD("seconds", seconds, "s"), PW_FIELD("limit", limit, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_event
const struct pw_schema pw_event_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("counted", counted, ""),
              PW_FIELD("asked_for", asked_for, ""), PW_FIELD("reason", reason, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_node
const struct pw_schema pw_node_schema = PW_SCHEMA(
    PW_FIELD("name", name, ""), PW_FIELD("host", host, ""), PW_FIELD("cpu_model", cpu_model, ""),
    PW_FIELD("kernel", kernel, ""), PW_FIELD("governor", governor, ""),
    PW_FIELD("started", started, ""), PW_FIELD("started_unix_ns", started_unix_ns, "ns"),
    PW_FIELD("duration_ns", duration_ns, "ns"), PW_FIELD("cpu_tick_ns", cpu_tick_ns, "ns"),
    PW_FIELD("recorder_pid", recorder_pid, ""),
    PW_FIELD("recorder_cpu_seconds", recorder_cpu_seconds, "s"),
    PW_FIELD("socket_count", socket_count, ""), PW_FIELD("member_count", local_rank_count, ""),
    PW_TABLE_OF("sources", sources, source_schema), PW_TABLE_OF("domains", domains, domain_schema),
    PW_TABLE_OF("events", events, pw_event_schema),
    PW_TABLE_OF("warnings", warnings, pw_warning_schema),
    PW_TABLE_OF("gauges", gauges, gauge_schema), PW_FIELD("core_count", core_count, ""),
    PW_FIELD("has_socket_levels", has_socket_levels, ""),
    PW_TABLE_OF("meter_faults", meter_faults, meter_fault_schema),
    PW_FIELD("held_cpu_count", held_cpu_count, ""), PW_FIELD("cpu_id", cpu_id, ""),
    PW_FIELD("profile_path", profile_path, ""), PW_FIELD("profile", profile, ""),
    PW_FIELD("is_virtual", is_virtual, ""), PW_FIELD("memory_bytes", memory_bytes, "B"),
    PW_FIELD("base_mhz", base_mhz, "MHz"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_socket
const struct pw_schema pw_socket_schema = PW_SCHEMA(
    PW_FIELD("package", package, ""), PW_FIELD("cpu_count", cpu_count, ""),
    PW_FIELD("cpus", cpus, ""), PW_FIELD("pinned", pinned, ""), PW_FIELD("samples", samples, ""),
    PW_FIELD("sampler_cpu_seconds", sampler_cpu_seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_region
static const struct pw_schema region_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("parent", parent, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_phase
static const struct pw_schema phase_schema = PW_SCHEMA(
    PW_FIELD("region", region, ""), PW_FIELD("call", call, ""), PW_FIELD("stage", stage, ""),
    PW_FIELD("key", key, ""), PW_FIELD("calls", calls, ""), PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_edge
static const struct pw_schema edge_schema = PW_SCHEMA(
    PW_FIELD("from_site", from_site, ""), PW_FIELD("to_site", to_site, ""),
    PW_FIELD("count", count, ""), PW_FIELD("first_seconds", first_seconds, "s"),
    PW_FIELD("last_seconds", last_seconds, "s"), PW_ARRAY("gap_count", gap_count, ""),
    PW_ARRAY("gap_seconds", gap_seconds, "s"), PW_FIELD("stride", stride, ""),
    PW_ARRAY("checkpoint_seconds", checkpoint_seconds, "s"), PW_FIELD("call", call, ""),
    PW_FIELD("uneven_count", uneven_count, ""), PW_FIELD("skipped_count", skipped_count, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_gpu_energy
static const struct pw_schema gpu_energy_schema = PW_SCHEMA(
    PW_FIELD("domain", domain, ""), PW_FIELD("phase", phase, ""), PW_FIELD("seen", seen, ""),
    PW_FIELD("joules", joules, "J"), PW_FIELD("doubtful_joules", unproven_joules, "J"),
    PW_FIELD("blurred_joules", unresolved_joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_level
static const struct pw_schema level_schema =
    PW_SCHEMA(PW_FIELD("gauge", gauge, ""), PW_FIELD("phase", phase, ""),
              PW_FIELD("integral", integral, ""), PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_segment
static const struct pw_schema segment_schema = PW_SCHEMA(
    PW_FIELD("path", path, ""), PW_FIELD("identity", identity, ""), PW_FIELD("offset", offset, "B"),
    PW_FIELD("first_address", first_address, ""), PW_FIELD("length", length, "B"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_caller
static const struct pw_schema caller_schema =
    PW_SCHEMA(PW_FIELD("parent", parent, ""), PW_FIELD("address", address, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_thread_name
static const struct pw_schema thread_name_schema =
    PW_SCHEMA(PW_FIELD("tid", tid, ""), PW_FIELD("name", name, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_hit
static const struct pw_schema hit_schema = PW_SCHEMA(
    PW_FIELD("phase", phase, ""), PW_FIELD("address", address, ""), PW_FIELD("caller", caller, ""),
    PW_FIELD("thread", thread, ""), PW_FIELD("in_call", in_call, ""),
    PW_FIELD("samples", samples, ""), PW_FIELD("event", event, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_kernel_name
static const struct pw_schema kernel_name_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("kind", kind, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_kernel
static const struct pw_schema kernel_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("phase", phase, ""), PW_FIELD("gpu", gpu, ""),
              PW_FIELD("launches", launches, ""), PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_rank_work
static const struct pw_schema work_schema = PW_SCHEMA(
    PW_FIELD("phase", phase, ""), PW_FIELD("unit", unit, ""), PW_FIELD("amount", amount, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_rank
const struct pw_schema pw_rank_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("member", rank_index, ""), PW_FIELD("pid", pid, ""),
    PW_FIELD("command", command, ""), PW_FIELD("binding", binding, ""),
    PW_FIELD("mpi_library", mpi_library, ""), PW_FIELD("identity_source", identity_source, ""),
    PW_FIELD("start_ns", start_ns, "ns"), PW_FIELD("end_ns", end_ns, "ns"),
    PW_FIELD("complete", complete, ""), PW_FIELD("interposed", interposed, ""),
    PW_FIELD("mpi_seen", mpi_seen, ""), PW_FIELD("last_phase", last_phase, ""),
    PW_FIELD("calls_traced", calls_traced, ""), PW_FIELD("calls_skipped", calls_skipped, ""),
    PW_TABLE_OF("regions", regions, region_schema), PW_TABLE_OF("phases", phases, phase_schema),
    PW_TABLE_OF("edges", edges, edge_schema), PW_TABLE_OF("warnings", warnings, pw_warning_schema),
    PW_FIELD("sample_hz", sample_hz, "Hz"), PW_FIELD("lost_samples", lost_samples, ""),
    PW_TABLE_OF("segments", segments, segment_schema),
    PW_TABLE_OF("callers", callers, caller_schema),
    PW_TABLE_OF("threads", threads, thread_name_schema),
    PW_TABLE_OF("stack_hits", stack_hits, hit_schema),
    PW_TABLE_OF("thread_hits", thread_hits, hit_schema),
    PW_TABLE_OF("charges", gpu_energy, gpu_energy_schema),
    PW_TABLE_OF("levels", levels, level_schema),
    PW_FIELD("interposer_seconds", interposer_seconds, "s"),
    PW_FIELD("sibling_share", sibling_share, ""),
    PW_FIELD("small_core_share", small_core_share, ""),
    PW_TABLE_OF("gpu_times", gpu_times, pw_gpu_use_schema),
    PW_TABLE_OF("kernel_names", kernel_names, kernel_name_schema),
    PW_TABLE_OF("kernels", kernels, kernel_schema), PW_FIELD("program", program, ""),
    PW_FIELD("has_exit_status", has_exit_status, ""), PW_FIELD("exit_status", exit_status, ""),
    PW_TABLE_OF("event_hits", event_hits, hit_schema), PW_FIELD("precise_kind", precise_kind, ""),
    PW_FIELD("precise_reason", precise_reason, ""),
    PW_TABLE_OF("site_modules", site_modules, pw_site_module_schema),
    PW_TABLE_OF("sites", sites, pw_rank_site_schema),
    PW_TABLE_OF("site_sizes", site_sizes, pw_site_size_schema),
    PW_TABLE_OF("partners", partners, pw_partner_schema), PW_TABLE_OF("work", work, work_schema),
    PW_FIELD("build_id", build_id, ""), PW_FIELD("thread_count", thread_count, ""),
    PW_TABLE_OF("io", io, pw_io_schema), PW_FIELD("snapshot_level", snapshots.strata.level, ""),
    PW_FIELD("first_stratum", snapshots.strata.first, ""),
    PW_TABLE_OF("snapshots", snapshots.rows, pw_snapshot_schema),
    PW_TABLE_OF("activities", snapshots.activities, pw_activity_schema),
    PW_TABLE_OF("syncs", snapshots.syncs, pw_sync_schema),
    PW_TABLE_OF("groups", snapshots.groups, pw_group_id_schema));
#undef PW_STRUCT
