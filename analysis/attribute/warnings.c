#include "analysis/attribute/warnings.h"

#include "format/schema/numbering.h"

enum { MOST_NAMED = 20 }; /* of one kind; the rest are counted */

void pw_warnings_add_up_to(GArray *warnings, int most_named, const char *topic, const char *unit,
                           const char *text)
{
    PW_APPEND(warnings, struct pw_counted_warning, g_intern_string(topic), unit,
              g_intern_string(text), most_named);
}

void pw_warnings_add(GArray *warnings, const char *topic, const char *unit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pw_warnings_add_up_to(warnings, 1, topic, unit, text);
}

static const char *last_phase_of(const struct pw_rank *rank)
{
    if (rank->last_phase < 0)
        return "unmarked code";
    const struct pw_phase *phase = PW_ROW(struct pw_phase, rank->phases, rank->last_phase);
    if (phase->region < 0)
        return phase->call;
    return pw_intern_printf("%s%sregion \"%s\"", phase->call, *phase->call ? " in " : "",
                            PW_ROW(struct pw_region, rank->regions, phase->region)->name);
}

static void warn_of_rank(GArray *warnings, const struct pw_rank *rank)
{
    PW_EACH (const struct pw_warning, warning, rank->warnings)
        pw_warnings_add(warnings, warning->topic, "rank", "rank %d: %s", rank->rank, warning->text);
    if (rank->complete)
        return;
    pw_warnings_add_up_to(warnings, MOST_NAMED, "unfinished", "rank",
                          pw_intern_printf("rank %d did not finish; it was last seen in %s",
                                           rank->rank, last_phase_of(rank)));
}

void pw_warnings_add_record(GArray *warnings, const struct pw_record *record)
{
    const struct pw_node *node = &record->node;
    PW_EACH (const struct pw_warning, warning, node->warnings)
        pw_warnings_add(warnings, warning->topic, "node", "%s", warning->text);
    PW_EACH (const struct pw_source, source, node->sources)
        if (source->used && *source->reason)
            pw_warnings_add(warnings, source->name, "node",
                            "%s on %s: partly unavailable because %s; %s", source->name, node->name,
                            source->reason, source->remedy);
    PW_EACH_RANK (rank, record)
        warn_of_rank(warnings, rank);
}

static void warn_of_events(GArray *warnings, const struct pw_job *job)
{
    g_autofree bool *moved = g_new0(bool, job->events->len + 1);
    PW_EACH (const struct pw_job_count, count, job->counts)
        moved[count->event] |= count->count > 0;
    for (guint i = 0; i < job->events->len; i++) {
        const struct pw_event *event = PW_ROW(struct pw_event, job->events, i);
        const char *topic = pw_intern_printf("counter %s", event->name);
        if (event->counted && !moved[i])
            pw_warnings_add(warnings, topic, "", "%s never moved", topic);
        else if (event->asked_for && *event->reason)
            pw_warnings_add(warnings, topic, "", "%s is missing%s: %s", topic,
                            event->counted ? " on some nodes" : "", event->reason);
    }
}

struct condensed {
    const struct pw_counted_warning *first;
    const char *topic;
    int repeats;
};

/* Where several warnings of a topic are named, each gets a topic of its own. */
static GArray *condense(const GArray *warnings)
{
    GArray *list = PW_ARRAY_OF(struct condensed);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) rows = pw_numbering_create();
    PW_EACH (const struct pw_counted_warning, warning, warnings) {
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, warning->topic));
        count = MIN(count + 1, warning->most_named);
        g_hash_table_insert(counts, (void *)warning->topic, GINT_TO_POINTER(count));
        int row = pw_number_of(rows, count, warning->topic);
        if (row < (int)list->len)
            PW_ROW(struct condensed, list, row)->repeats++;
        else
            PW_APPEND(list, struct condensed, warning,
                      warning->most_named > 1 ? pw_intern_printf("%s %d", warning->topic, count)
                                              : warning->topic,
                      0);
    }
    return list;
}

static const char *why_no_mpi(const GArray *warnings, bool interposed)
{
    PW_EACH (const struct pw_counted_warning, warning, warnings)
        if (strstr(warning->text, "regions and MPI calls"))
            return "any calls that were made could not be recorded";
    return interposed ? "if the program does use MPI, it links MPI statically or loads it with "
                        "dlmopen, where calls cannot be intercepted"
                      : "nothing can be preloaded into a static or setuid program";
}

void pw_warnings_finish(GArray *warnings, bool interposed, struct pw_job *job)
{
    warn_of_events(warnings, job);
    if (!job->mpi_seen && job->ranks->len > 0 && !job->owner.is_allocation)
        pw_warnings_add(warnings, PW_NO_MPI_TOPIC, "", "no MPI seen: %s",
                        why_no_mpi(warnings, interposed));
    g_autoptr(GArray) list = condense(warnings);
    PW_EACH (const struct condensed, each, list)
        PW_APPEND(job->warnings, struct pw_warning, each->topic,
                  each->repeats
                      ? pw_intern_printf("%s (and %d more %s%s)", each->first->text, each->repeats,
                                         each->first->unit, each->repeats > 1 ? "s" : "")
                      : each->first->text);
}
