#include "analysis/attribute/node_result.h"

#include "analysis/attribute/ownership.h"
#include "analysis/attribute/rows/job_index.h"
#include "analysis/attribute/warnings.h"
#include "analysis/model/estimate.h"
#include "common/clock.h"
#include "format/record/folder/spool.h"

#define PW_STRUCT struct pw_counted_warning
static const struct pw_schema warning_schema =
    PW_SCHEMA(PW_FIELD("topic", topic, ""), PW_FIELD("unit", unit, ""), PW_FIELD("text", text, ""),
              PW_FIELD("most_named", most_named, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_node_result
static const struct pw_schema result_schema = PW_SCHEMA(
    PW_TABLE_OF("warnings", warnings, warning_schema), PW_FIELD("interposed", interposed, ""),
    PW_FIELD("has_measured", has_measured, ""), PW_FIELD("has_estimated", has_estimated, ""));
#undef PW_STRUCT

static struct pw_node_result *create(void)
{
    struct pw_node_result *result = g_new0(struct pw_node_result, 1);
    pw_object_init(result, &result_schema);
    pw_object_init(&result->waits, &pw_wait_evidence_schema);
    result->job = pw_job_create();
    return result;
}

void pw_node_result_destroy(struct pw_node_result *result)
{
    if (!result)
        return;
    pw_object_clear(result, &result_schema);
    pw_object_clear(&result->waits, &pw_wait_evidence_schema);
    pw_job_destroy(result->job);
    g_free(result);
}

void pw_node_result_pack(GByteArray *packed, const struct pw_node_result *result)
{
    pw_pack_object(packed, result, &result_schema);
    pw_pack_object(packed, &result->waits, &pw_wait_evidence_schema);
    pw_pack_object(packed, result->job, &pw_job_schema);
}

struct pw_node_result *pw_node_result_unpack(struct pw_bytes *bytes)
{
    g_autoptr(pw_node_result) result = create();
    return pw_unpack_object(bytes, result, &result_schema) &&
                   pw_unpack_object(bytes, &result->waits, &pw_wait_evidence_schema) &&
                   pw_unpack_object(bytes, result->job, &pw_job_schema)
               ? g_steal_pointer(&result)
               : NULL;
}

static void describe_run(struct pw_job *job, const struct pw_record *record)
{
    job->id = record->run.id;
    job->run_id = record->run.run_id;
    job->launcher = record->run.launcher;
    job->pwrwrap_version = record->run.pwrwrap_version;
    job->loaded_modules = record->run.loaded_modules;
    job->omp_num_threads = record->run.omp_num_threads;
    job->started = record->node.started;
    job->complete = true;
    g_array_append_vals(job->tags, record->run.tags->data, record->run.tags->len);
    PW_EACH (const struct pw_source, source, record->node.sources)
        PW_APPEND(job->sources, struct pw_job_source, record->node.name, source->name, source->used,
                  source->reason, source->remedy);
    PW_EACH (const struct pw_warning, warning, record->node.warnings)
        job->complete &= strcmp(warning->topic, PW_DAMAGED_SPOOL) != 0 &&
                         strcmp(warning->topic, PW_FAILED_SAVE) != 0;
    pw_add_events(job, record->node.events);
}

static void describe_ranks(struct pw_node_result *result, const struct pw_record *record)
{
    struct pw_job *job = result->job;
    int lowest = INT32_MAX, missing = MAX(record->node.local_rank_count, 1);
    job->rank_count = record->run.ranks;
    PW_EACH_RANK (rank, record) {
        result->interposed |= rank->interposed;
        job->mpi_seen |= rank->mpi_seen;
        job->complete &= rank->complete;
        job->rank_count = MAX(job->rank_count, rank->rank + 1);
        missing--;
        if (rank->rank >= lowest)
            continue;
        lowest = rank->rank;
        job->command = rank->command;
        job->mpi_library = rank->mpi_library;
        job->build_id = rank->build_id;
    }
    job->complete &= missing <= 0;
    if (missing > 0 && record->run.ranks == 0) /* else the job names them */
        pw_warnings_add(result->warnings, "missing ranks", "node",
                        "%d of the ranks on %s left no data", missing, record->node.name);
}

struct pw_node_result *pw_node_result_create(const struct pw_record *record, const char *model)
{
    struct pw_node_result *result = create();
    result->job->requested_model = model;
    describe_run(result->job, record);
    pw_describe_ownership(result->job, record);
    describe_ranks(result, record);
    return result;
}

void pw_node_result_finish(struct pw_node_result *result, const struct pw_record *record)
{
    struct pw_job *job = result->job;
    const struct pw_node *node = &record->node;
    struct pw_mean_load mean = pw_mean_load_of(record);
    struct pw_job_node row = {.name = node->name,
                              .cpu_id = node->cpu_id,
                              .is_virtual = node->is_virtual,
                              .memory_bytes = node->memory_bytes,
                              .load = mean.load,
                              .mhz = mean.mhz,
                              .cpu_model = node->cpu_model,
                              .governor = node->governor,
                              .seconds = pw_seconds(node->duration_ns),
                              .joules = job->joules,
                              .idle_joules = job->idle_joules,
                              .other_joules = job->other_joules,
                              .recorder_cpu_seconds = node->recorder_cpu_seconds,
                              .started_unix_ns = node->started_unix_ns,
                              .held_cpu_count = node->held_cpu_count,
                              .core_count = node->core_count};
    for (int i = 0; i < node->socket_count; i++) {
        const struct pw_socket *socket = record->sockets->pdata[i];
        row.socket_count += socket->cpu_count > 0;
        row.cpu_count = (int32_t)MIN((int64_t)row.cpu_count + socket->cpu_count, INT32_MAX);
        row.sampler_cpu_seconds += socket->sampler_cpu_seconds;
    }
    g_array_append_val(job->nodes, row);
    pw_warnings_add_record(result->warnings, record);
}
