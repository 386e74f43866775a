#include "analysis/compare/run.h"

#include "analysis/compare/site_keys.h"
#include "analysis/figures/code/modules.h"
#include "analysis/figures/figures.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/sites.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/model/model.h"
#include "format/schema/numbering.h"

#include <math.h>
#include <string.h>

/* Takes over the item's path. key tells it from all others of its kind. */
static void add_item(struct pw_compared_run *run, struct pw_items *items, const char *key,
                     struct pw_item item, struct pw_amount amount)
{
    guint number = (guint)pw_number_of(items->numbering, (int)item.kind, g_intern_string(key));
    if (number == items->list->len)
        g_array_append_val(items->list, item);
    else
        g_ptr_array_unref(item.path);
    g_array_set_size(run->amounts, MAX(run->amounts->len, number + 1));
    struct pw_amount *sum = PW_ROW(struct pw_amount, run->amounts, number);
    sum->joules.value += amount.joules.value;
    sum->joules.error += amount.joules.error;
    sum->seconds += amount.seconds;
    sum->calls += amount.calls;
    sum->bytes += amount.bytes;
    pw_add_arithmetic(&sum->arithmetic, amount.arithmetic);
    run->item_kinds |= 1U << item.kind;
}

/* The key joins names with 0xff, which no name holds, since all are valid UTF-8. */
static char *key_of_phase(const struct pw_item *item)
{
    GString *key = g_string_new(item->call);
    for (guint i = 0; i < item->path->len; i++)
        g_string_append_printf(key, "\xff%s", (const char *)item->path->pdata[i]);
    return g_string_free(key, FALSE);
}

static void add_phases(struct pw_compared_run *run, const struct pw_job *job,
                       enum pw_item_kind kind, struct pw_items *items)
{
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        if (kind == PW_PART_ITEM && !pw_is_gpu_wait(phase->call))
            continue;
        struct pw_item item = {kind, pw_phase_name(job->regions, phase),
                               pw_region_path(job->regions, phase->region), phase->call, ""};
        g_autofree char *key = key_of_phase(&item);
        add_item(run, items, key, item,
                 (struct pw_amount){
                     {phase->joules, phase->joules_error}, phase->seconds, (double)phase->calls});
    }
}

static void add_unowned(struct pw_compared_run *run, struct pw_items *items, const char *name,
                        struct pw_figure joules)
{
    add_item(run, items, name, (struct pw_item){PW_PHASE_ITEM, name, g_ptr_array_new(), "", ""},
             (struct pw_amount){joules, NAN, NAN});
}

/* A key leaves out a program's file name and a library's version, which vary by build. */
static int stem_length(const char *module)
{
    const char *suffix = strstr(module, ".so");
    return suffix ? (int)(suffix - module) : 0;
}

static void add_functions(struct pw_compared_run *run, const struct pw_job *job,
                          struct pw_items *items)
{
    g_autofree struct pw_arithmetic_split *splits = pw_arithmetic_of_functions(job);
    for (guint row = 0; row < job->functions->len; row++) {
        const struct pw_job_function *function =
            PW_ROW(struct pw_job_function, job->functions, row);
        if (function->joules <= 0 && function->seconds <= 0)
            continue;
        g_autofree char *key = g_strdup_printf("%.*s\xff%s", stem_length(function->module),
                                               function->module, function->name);
        add_item(run, items, key,
                 (struct pw_item){PW_FUNCTION_ITEM, function->name, g_ptr_array_new(), "",
                                  function->module},
                 (struct pw_amount){{function->joules, function->joules_error},
                                    function->seconds,
                                    NAN,
                                    .arithmetic = splits[row]});
    }
}

static void add_modules(struct pw_compared_run *run, const struct pw_job *job,
                        struct pw_items *items)
{
    g_autoptr(GArray) rows = pw_module_rows(job);
    PW_EACH (const struct pw_module_row, row, rows) {
        g_autofree char *key =
            *row->path ? g_strndup(row->name, (size_t)stem_length(row->name)) : g_strdup(row->name);
        add_item(run, items, key,
                 (struct pw_item){PW_MODULE_ITEM, row->name, g_ptr_array_new(), "", row->name},
                 (struct pw_amount){{row->joules, row->joules_error}, row->seconds, NAN});
    }
}

static void add_kernels(struct pw_compared_run *run, const GArray *kernels, struct pw_items *items)
{
    PW_EACH (const struct pw_job_kernel, kernel, kernels)
        if (pw_kernel_has_run(kernel))
            add_item(run, items, kernel->name,
                     (struct pw_item){PW_KERNEL_ITEM, kernel->name, g_ptr_array_new(), "", ""},
                     (struct pw_amount){{kernel->joules, kernel->joules_error},
                                        kernel->seconds,
                                        (double)kernel->launches});
}

static void add_io_parts(struct pw_compared_run *run, const struct pw_job *job,
                         struct pw_items *items)
{
    g_autoptr(GArray) parts = pw_io_parts(job, false);
    PW_EACH (const struct pw_job_io, part, parts) {
        struct pw_item item = {PW_PART_ITEM, pw_io_part_name(job, part),
                               pw_region_path(job->regions, part->region),
                               pw_io_name(job, part->site), ""};
        g_autofree char *key = key_of_phase(&item);
        add_item(run, items, key, item,
                 (struct pw_amount){{part->joules, part->joules_error},
                                    part->seconds,
                                    (double)part->calls,
                                    (double)part->bytes_read + (double)part->bytes_written});
    }
}

static struct pw_amount waiting_at(const struct pw_job_site *site)
{
    double joules_per_second = site->seconds > 0 ? site->joules / site->seconds : 0;
    double share = site->joules > 0 ? site->wait_joules / site->joules : 0;
    return (struct pw_amount){
        {site->wait_joules,
         hypot(share * site->joules_error, site->wait_seconds_error * joules_per_second)},
        site->wait_seconds,
        NAN};
}

static void add_sites(struct pw_compared_run *run, const struct pw_job *job, struct pw_items *items)
{
    g_autofree const char **keys = pw_site_keys(job, items->site_keys);
    for (guint row = 0; row < job->sites->len; row++) {
        const struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, row);
        add_item(run, items, keys[row],
                 (struct pw_item){PW_SITE_ITEM, pw_site_name(site), g_ptr_array_new(), site->call,
                                  site->module, *site},
                 (struct pw_amount){{site->joules, site->joules_error},
                                    site->seconds,
                                    (double)site->calls,
                                    (double)site->traffic.bytes});
        if (site->wait_seconds > 0)
            add_item(run, items, keys[row],
                     (struct pw_item){PW_WAIT_ITEM, pw_site_name(site), g_ptr_array_new(),
                                      site->call, site->module, *site},
                     waiting_at(site));
    }
    run->item_kinds |= job->waits.snapshots > 0 ? 1U << PW_WAIT_ITEM : 0;
}

static double cap_of(const struct pw_job *job, const char *kind)
{
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        if (domain->rank_count > 0 && domain->limit_watts > 0 && strcmp(domain->kind, kind) == 0)
            return domain->limit_watts;
    return NAN;
}

static void describe_domains(struct pw_compared_run *run, const struct pw_job *job)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        if (domain->in_total)
            g_hash_table_add(kinds, (void *)domain->kind);
        run->lacks_meter |= strcmp(domain->source, PW_ESTIMATE_MODEL) == 0;
        run->has_gaps |= domain->in_total && domain->lost_seconds > 0;
    }
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(kinds), (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const GList *kind = sorted; kind; kind = kind->next)
        g_string_append_printf(text, "%s%s", kind->prev ? ", " : "", (const char *)kind->data);
    run->metered = g_intern_string(text->str);
}

/* What the meters counted has no bar of its own. */
static struct pw_figure total_of(const struct pw_job *job, bool ranks_only)
{
    if (ranks_only)
        return (struct pw_figure){job->rank_joules, job->rank_joules_error};
    double error = job->rank_joules_error + job->idle_joules_error + job->other_joules_error;
    bool is_metered = strcmp(job->energy_kind, "measured") == 0 || job->external_scale > 0;
    return (struct pw_figure){job->joules, is_metered ? NAN : error};
}

struct pw_compared_run *pw_compared_run_create(const char *dir, const struct pw_job *job,
                                               bool ranks_only, struct pw_items *items)
{
    struct pw_compared_run *run = g_new(struct pw_compared_run, 1);
    *run = (struct pw_compared_run){
        .dir = pw_valid_text(dir),
        .id = job->id,
        .run_id = job->run_id,
        .command = job->command,
        .energy_kind = job->energy_kind,
        .model = job->requested_model,
        .cpu_model = job->nodes->len ? PW_ROW(struct pw_job_node, job->nodes, 0)->cpu_model : "",
        .build_id = job->build_id,
        .loaded_modules = job->loaded_modules,
        .omp_num_threads = job->omp_num_threads,
        .threads = pw_threads_per_rank(job),
        .ranks = job->rank_count,
        .nodes = job->node_count,
        .item_kinds = 1U << PW_PHASE_ITEM,
        .model_version = MAX(job->model_version, 1),
        .complete = job->complete,
        .is_shared = pw_own_energy_of(job).shared_node_count > 0,
        .is_scaled = job->external_scale > 0,
        .joules = total_of(job, ranks_only),
        .seconds = job->seconds,
        .overhead = pw_overhead_of(job),
        .tags = g_array_ref(job->tags),
        .mhz = {pw_cpu_mhz_of(job), pw_gpu_mhz_of(job)},
        .cap_watts = {cap_of(job, "package"), cap_of(job, "gpu")},
        .work = pw_work_totals(job),
        .work_amount = NAN,
        .amounts = PW_ARRAY_OF(struct pw_amount)};
    describe_domains(run, job);
    g_auto(pw_folded_job) folded = pw_fold_parts(job);
    add_phases(run, &folded.job, PW_PHASE_ITEM, items);
    add_phases(run, job, PW_PART_ITEM, items);
    add_io_parts(run, job, items);
    if (!ranks_only) {
        add_unowned(run, items, PW_IDLE_ROW,
                    (struct pw_figure){job->idle_joules, job->idle_joules_error});
        add_unowned(run, items, PW_OTHERS_ROW,
                    (struct pw_figure){job->other_joules, job->other_joules_error});
        run->others_share = job->joules > 0 ? job->other_joules / job->joules : 0;
    }
    add_functions(run, job, items);
    add_modules(run, job, items);
    add_kernels(run, job->kernels, items);
    add_sites(run, job, items);
    return run;
}

void pw_compared_run_destroy(struct pw_compared_run *run)
{
    g_array_unref(run->tags);
    g_array_unref(run->work);
    g_array_unref(run->amounts);
    g_free(run);
}

struct pw_amount pw_amount_in(const struct pw_compared_run *run, guint item)
{
    return item < run->amounts->len ? *PW_ROW(struct pw_amount, run->amounts, item)
                                    : (struct pw_amount){0};
}

const char *pw_tag_of(const struct pw_compared_run *run, const char *key)
{
    PW_EACH (const struct pw_tag, tag, run->tags)
        if (strcmp(tag->key, key) == 0)
            return tag->value;
    if (strcmp(key, "ranks") == 0)
        return pw_intern_printf("%d", run->ranks);
    if (strcmp(key, "threads") == 0 && run->threads > 0)
        return pw_intern_printf("%d", run->threads);
    return strcmp(key, "nodes") == 0 ? pw_intern_printf("%d", run->nodes) : NULL;
}
