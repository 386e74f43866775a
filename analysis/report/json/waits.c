#include "analysis/report/json/waits.h"

#include "analysis/figures/waits/causes.h"
#include "analysis/figures/wording.h"

enum { MOST_CAUSES = 64 };

static json_t *io_place_json(const struct pw_job *job, int site)
{
    struct pw_job_site place = pw_io_place(pw_io_site_of(job, site));
    return pw_place_json(&place);
}

static json_t *wait_json(const struct pw_job *job, const struct pw_job_wait *wait)
{
    const GArray *phases = pw_whole_job(job)->phases;
    const struct pw_job_phase *phase = wait->cause_phase < 0
                                           ? &(struct pw_job_phase){.region = -1, .call = ""}
                                           : PW_ROW(struct pw_job_phase, phases, wait->cause_phase);
    int io_site = wait->cause_io_site, next_site = wait->cause_next_site;
    json_t *object = json_pack(
        "{so ss so}", "rank", wait->cause_rank < 0 ? json_null() : json_integer(wait->cause_rank),
        "kind", wait->kind, "phase",
        pw_json_text(wait->cause_phase < 0 ? "" : pw_phase_name(job->regions, phase)));
    json_object_update_new(object, pw_region_json(job->regions, phase->region));
    pw_json_set(object, "call", pw_json_text(pw_is_mpi_call(phase->call) ? phase->call : ""));
    pw_json_set(object, "part",
                pw_json_text(io_site >= 0                  ? pw_io_site_of(job, io_site)->kind
                             : pw_is_gpu_wait(phase->call) ? PW_GPU_WAIT_KIND
                                                           : ""));
    pw_json_set(object, "function", json_pack("s?", pw_cause_function(job, wait)));
    pw_json_set_amount(object, wait->seconds, wait->joules);
    pw_json_set(object, "io", io_site < 0 ? json_null() : io_place_json(job, io_site));
    pw_json_set(object, "next_call",
                next_site < 0 ? json_null()
                              : pw_place_json(PW_ROW(struct pw_job_site, pw_whole_job(job)->sites,
                                                     next_site)));
    return object;
}

json_t *pw_waits_for_json(const struct pw_job *job, GArray *causes)
{
    json_t *list = json_array();
    if (!causes)
        return list;
    pw_pool_waits(causes, MOST_CAUSES);
    PW_EACH (const struct pw_job_wait, wait, causes)
        json_array_append_new(list, wait_json(job, wait));
    return list;
}

json_t *pw_waiting_json(const struct pw_job *job)
{
    const struct pw_job_waits *waits = &job->waits;
    if (waits->snapshots == 0)
        return json_null();
    double seconds = 0, joules = 0;
    PW_EACH (const struct pw_job_rank_wait, rank, waits->ranks) {
        seconds += rank->seconds;
        joules += rank->joules;
    }
    json_t *object = pw_json_set_amount(json_object(), seconds, joules);
    pw_json_set(object, "snapshots", json_integer(waits->snapshots));
    pw_json_set_number(object, "period_seconds", waits->period_seconds);
    pw_json_set_number(object, "clock_offset_seconds",
                       waits->clocks_compared ? waits->clock_offset_seconds : NAN);
    pw_json_set_number(object, "clock_error_seconds",
                       waits->clocks_compared ? waits->clock_error_seconds : NAN);
    return object;
}

void pw_json_set_rank_waits(json_t *object, const struct pw_job *job, int rank)
{
    const struct pw_job_rank_wait *own = pw_rank_wait_of(job, rank);
    pw_json_set_number(object, "wait_seconds", own ? own->seconds : NAN);
    pw_json_set_number(object, "wait_joules", own ? own->joules : NAN);
    pw_json_set_number(object, "caused_wait_seconds", own ? own->caused_seconds : NAN);
    pw_json_set_number(object, "caused_wait_joules", own ? own->caused_joules : NAN);
}

static json_t *with_figures(json_t *object, const struct pw_job_io *io)
{
    int64_t bytes = io->bytes_read;
    pw_add_count(&bytes, io->bytes_written);
    pw_json_set(object, "calls", json_integer(io->calls));
    pw_json_set_energy(object, io->seconds, io->joules, io->joules_error);
    pw_json_set(object, "bytes", json_integer(bytes));
    pw_json_set(object, "bytes_read", json_integer(io->bytes_read));
    pw_json_set(object, "bytes_written", json_integer(io->bytes_written));
    return object;
}

json_t *pw_io_part_json(const struct pw_job *job, const struct pw_job_io *part)
{
    return with_figures(json_pack("{ss ss}", "kind", pw_io_site_of(job, part->site)->kind, "name",
                                  pw_io_name(job, part->site)),
                        part);
}

json_t *pw_io_total_json(const struct pw_job *job, const struct pw_io_total *total)
{
    json_t *object = io_place_json(job, total->sum.site);
    pw_json_set(object, "kind", json_string(pw_io_site_of(job, total->sum.site)->kind));
    pw_json_set(object, "rank_count", json_integer(total->rank_count));
    pw_json_set(object, "longest_rank", json_integer(total->sum.rank));
    pw_json_set_number(object, "longest_seconds", total->longest_seconds);
    return with_figures(object, &total->sum);
}

json_t *pw_io_json(const struct pw_job *job)
{
    g_autoptr(GArray) totals = pw_io_by_site(job);
    json_t *list = json_array();
    PW_EACH (const struct pw_io_total, total, totals)
        json_array_append_new(list, pw_io_total_json(job, total));
    return list;
}
