#include "analysis/books.h"

#include "analysis/iterations.h"
#include "analysis/notes.h"
#include "common/clock.h"
#include "format/spool.h"

enum { MOST_LOSSES_NAMED = 100 };

struct pw_books {
    struct pw_job *job;
    struct pw_chart chart;
    struct pw_notes *notes;
    GHashTable *node_names;
    int64_t start_unix_ns, end_unix_ns;
    int lowest_rank, loss_count;
    bool has_measured, has_estimated;
};

/* One node, while it is being booked. */
struct entry {
    struct pw_books *books;
    const struct pw_record *record;
    struct pw_rank_rows *rows;
    struct pw_job_node totals;
};

struct pw_books *pw_books_open(const char *model)
{
    struct pw_books *books = g_new0(struct pw_books, 1);
    books->job = pw_job_create();
    books->job->requested_model = model;
    books->job->complete = true;
    books->notes = pw_notes_create();
    books->node_names = pw_numbering_create();
    books->start_unix_ns = INT64_MAX;
    books->lowest_rank = INT32_MAX;
    pw_chart_init(&books->chart, books->job);
    return books;
}

void pw_books_add_loss(struct pw_books *books, const char *text)
{
    books->job->complete = false;
    books->loss_count = MIN(books->loss_count + 1, MOST_LOSSES_NAMED);
    pw_note(books->notes, pw_intern_printf("loss %d", books->loss_count), "file", text);
}

static void describe_job(struct pw_books *books, const struct pw_record *record,
                         const struct pw_rank *rank)
{
    struct pw_job *job = books->job;
    job->mpi_seen |= rank->mpi_seen;
    job->complete &= rank->complete;
    job->rank_count = MAX(job->rank_count, MAX(record->run.ranks, rank->rank + 1));
    if (rank->rank >= books->lowest_rank)
        return;
    books->lowest_rank = rank->rank;
    job->id = record->run.id;
    job->run_id = record->run.run_id;
    job->launcher = record->run.launcher;
    job->pwrwrap_version = record->run.pwrwrap_version;
    job->command = rank->command;
    job->mpi_library = rank->mpi_library;
    g_array_append_vals(g_array_set_size(job->tags, 0), record->run.tags->data,
                        record->run.tags->len);
}

static void describe_node(struct pw_books *books, const struct pw_node *node)
{
    struct pw_job *job = books->job;
    pw_number_of(books->node_names, 0, g_intern_string(node->name));
    if (node->started_unix_ns < books->start_unix_ns) {
        books->start_unix_ns = node->started_unix_ns;
        job->started = node->started;
    }
    books->end_unix_ns = MAX(books->end_unix_ns, node->started_unix_ns + node->duration_ns);
    PW_EACH (const struct pw_source, source, node->sources)
        PW_APPEND(job->sources, struct pw_job_source, node->name, source->name, source->used,
                  source->reason, source->remedy);
    PW_EACH (const struct pw_warning, warning, node->warnings)
        job->complete &= strcmp(warning->topic, PW_DAMAGED_SPOOL) != 0;
    pw_open_events(job, node);
}

static void post(struct entry *entry, const struct pw_usage *usage, const struct pw_model *model,
                 const struct pw_domain *meter, struct pw_job_domain domain)
{
    struct pw_job *job = entry->books->job;
    struct pw_split *split = pw_split_create(usage, model, meter);
    pw_post_energy(job, entry->rows, split, domain.kind);
    domain.joules = split->total_joules;
    domain.model = model->name;
    if (model->covariance) {
        domain.intervals = model->intervals;
        domain.explained = model->explained;
        domain.misfit = split->misfit;
        domain.static_watts = model->static_watts * MAX(usage->socket->cpu_count, 1);
    }
    g_array_append_val(job->domains, domain);
    entry->totals.joules += split->total_joules;
    entry->totals.idle_joules += split->joules[PW_IDLE_USER];
    entry->totals.other_joules += split->joules[PW_OTHER_USER];
    pw_split_destroy(split);
}

static struct pw_model *choose_model(struct entry *entry, const struct pw_usage *usage,
                                     const struct pw_domain *domain)
{
    struct pw_books *books = entry->books;
    if (strcmp(books->job->requested_model, PW_FITTED_MODEL) != 0)
        return pw_model_cpu_time(usage);
    struct pw_model *model = pw_model_fit(usage, domain);
    if (model && model->share_at_limit > 0.2)
        pw_note(books->notes, "power limit", "domain",
                pw_intern_printf("%s on %s ran at its limit of %g W for %.0f%% of the time, in "
                                 "which phases cannot be told apart",
                                 domain->name, entry->record->node.name, domain->limit_watts,
                                 100 * model->share_at_limit));
    if (model)
        return model;
    pw_note(books->notes, "too short", "domain",
            pw_intern_printf("%s on %s has too few samples (%u) to fit a power model, so it is "
                             "shared by CPU time",
                             domain->name, entry->record->node.name,
                             usage->socket->intervals.spans->len));
    return pw_model_cpu_time(usage);
}

/* Returns whether the domain has given its socket a figure. */
static bool book_domain(struct entry *entry, const struct pw_usage *usage,
                        const struct pw_domain *domain)
{
    struct pw_books *books = entry->books;
    struct pw_job_domain row = {.node = entry->record->node.name,
                                .name = domain->name,
                                .kind = domain->kind,
                                .source = domain->source,
                                .model = "",
                                .joules = pw_series_sum(&usage->bins, domain->column) * 1e-6,
                                .in_total = domain->in_total,
                                .lost_seconds = domain->lost_seconds};
    if (row.joules <= 0) {
        pw_note(books->notes, "frozen", "domain",
                pw_intern_printf("the counter of %s on %s never moved, and is left out", row.name,
                                 row.node));
        return false;
    }
    if (!domain->in_total) {
        g_array_append_val(books->job->domains, row);
        return false;
    }
    struct pw_model *model = choose_model(entry, usage, domain);
    post(entry, usage, model, domain, row);
    pw_model_destroy(model);
    books->has_measured = true;
    return true;
}

static void book_estimate(struct entry *entry, const struct pw_usage *usage, bool has_meter)
{
    const struct pw_node *node = &entry->record->node;
    struct pw_model *model = pw_model_estimate(usage, entry->record->run.watts_per_cpu);
    post(entry, usage, model, NULL,
         (struct pw_job_domain){.node = node->name,
                                .kind = "package",
                                .source = PW_ESTIMATE_MODEL,
                                .name = pw_intern_printf("package-%d", usage->socket->package),
                                .in_total = true});
    g_autofree char *why =
        has_meter ? g_strdup("its counter stands still") : pw_why_unmetered(node);
    pw_note(entry->books->notes, PW_ESTIMATE_TOPIC, "socket",
            pw_intern_printf("energy on %s is estimated as CPU time x %g W (--watts-per-cpu): %s",
                             node->name, model->cpu_watts[PW_OTHER_USER], why));
    pw_model_destroy(model);
    entry->books->has_estimated = true;
}

static void book_socket(struct entry *entry, int socket, struct pw_activity *const *activities)
{
    struct pw_usage *usage = pw_usage_create(entry->record, socket, activities);
    bool has_meter = false, is_measured = false;
    PW_EACH (const struct pw_domain, domain, entry->record->node.domains) {
        if (domain->socket != socket)
            continue;
        bool is_package = strcmp(domain->kind, "package") == 0;
        is_measured |= book_domain(entry, usage, domain) && is_package;
        has_meter |= is_package;
    }
    if (!is_measured && usage->socket->cpu_count > 0)
        book_estimate(entry, usage, has_meter);
    pw_post_counts(entry->books->job, entry->rows, usage);
    pw_usage_destroy(usage);
}

void pw_books_add_node(struct pw_books *books, const struct pw_record *record)
{
    const struct pw_node *node = &record->node;
    g_autofree struct pw_rank_rows *rows = g_new0(struct pw_rank_rows, record->ranks->len + 1);
    g_autofree struct pw_activity **activities =
        g_new0(struct pw_activity *, record->ranks->len + 1);
    struct entry entry = {books,
                          record,
                          rows,
                          {.name = node->name,
                           .cpu_model = node->cpu_model,
                           .governor = node->governor,
                           .seconds = pw_seconds(node->duration_ns),
                           .recorder_cpu_seconds = node->recorder_cpu_seconds}};
    describe_node(books, node);
    PW_EACH_RANK (rank, record) {
        describe_job(books, record, rank);
        pw_open_rank(&books->chart, record, rank, &rows[rank->member]);
        activities[rank->member] = pw_activity_fit(node, rank);
    }
    for (int socket = 0; socket < node->socket_count; socket++)
        book_socket(&entry, socket, activities);
    PW_EACH_RANK (rank, record) {
        pw_post_iterations(books->job, rank, &rows[rank->member]);
        pw_rank_rows_clear(&rows[rank->member]);
        pw_activity_destroy(activities[rank->member]);
    }
    pw_note_record(books->notes, record);
    g_array_append_val(books->job->nodes, entry.totals);
    books->job->joules += entry.totals.joules;
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct pw_job_rank *)left)->rank - ((const struct pw_job_rank *)right)->rank;
}

static void add_missing(struct pw_books *books, int first, int last)
{
    if (first == last)
        pw_books_add_loss(books,
                          pw_intern_printf("rank %d has no data (rank-%d.h5)", first, first));
    else if (first < last)
        pw_books_add_loss(books,
                          pw_intern_printf("ranks %d to %d have no data (rank-%d.h5 to rank-%d.h5)",
                                           first, last, first, last));
}

static void find_missing_ranks(struct pw_books *books)
{
    int next = 0;
    g_array_sort(books->job->ranks, by_rank);
    PW_EACH (const struct pw_job_rank, rank, books->job->ranks) {
        add_missing(books, next, rank->rank - 1);
        next = rank->rank + 1;
    }
    add_missing(books, next, books->job->rank_count - 1);
}

static const char *model_of(const struct pw_job *job)
{
    const char *model = NULL;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        if (domain->in_total)
            model = !model || strcmp(model, domain->model) == 0 ? domain->model : "mixed";
    return model ? model : PW_ESTIMATE_MODEL;
}

struct pw_job *pw_books_close(struct pw_books *books)
{
    struct pw_job *job = books->job;
    job->node_count = (int32_t)g_hash_table_size(books->node_names);
    job->seconds = job->node_count ? pw_seconds(books->end_unix_ns - books->start_unix_ns) : 0;
    job->energy_kind = books->has_estimated ? "mixed" : "measured";
    job->energy_kind = books->has_measured ? job->energy_kind : "estimated";
    job->model = model_of(job);
    find_missing_ranks(books);
    pw_total_counts(&books->chart);
    pw_notes_close(books->notes, job);
    pw_job_make_text_valid(job);
    pw_chart_clear(&books->chart);
    g_hash_table_unref(books->node_names);
    g_free(books);
    return job;
}
