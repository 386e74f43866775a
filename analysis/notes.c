#include "analysis/notes.h"

#include "format/numbering.h"

enum { MOST_NAMED = 20 }; /* of one kind; the rest are counted */

struct note {
    const char *topic, *unit, *text;
    int repeats;
};

struct pw_notes {
    GArray *list;
    GHashTable *numbering;
    int unfinished_count;
    bool interposed;
};

struct pw_notes *pw_notes_create(void)
{
    struct pw_notes *notes = g_new0(struct pw_notes, 1);
    notes->list = PW_ARRAY_OF(struct note);
    notes->numbering = pw_numbering_create();
    return notes;
}

void pw_note(struct pw_notes *notes, const char *topic, const char *unit, const char *text)
{
    topic = g_intern_string(topic);
    int row = pw_number_of(notes->numbering, 0, topic);
    if (row < (int)notes->list->len)
        PW_ROW(struct note, notes->list, row)->repeats++;
    else
        PW_APPEND(notes->list, struct note, topic, unit, g_intern_string(text), 0);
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

static void note_rank(struct pw_notes *notes, const struct pw_rank *rank)
{
    notes->interposed |= rank->interposed;
    PW_EACH (const struct pw_warning, warning, rank->warnings)
        pw_note(notes, warning->topic, "rank",
                pw_intern_printf("rank %d: %s", rank->rank, warning->text));
    if (rank->complete)
        return;
    notes->unfinished_count = MIN(notes->unfinished_count + 1, MOST_NAMED);
    pw_note(notes, pw_intern_printf("unfinished %d", notes->unfinished_count), "rank",
            pw_intern_printf("rank %d did not finish; it was last seen in %s", rank->rank,
                             last_phase_of(rank)));
}

void pw_note_record(struct pw_notes *notes, const struct pw_record *record)
{
    const struct pw_node *node = &record->node;
    PW_EACH (const struct pw_warning, warning, node->warnings)
        pw_note(notes, warning->topic, "node", warning->text);
    PW_EACH (const struct pw_source, source, node->sources)
        if (source->used && *source->reason)
            pw_note(notes, source->name, "node",
                    pw_intern_printf("%s on %s: partly unavailable because %s; %s", source->name,
                                     node->name, source->reason, source->remedy));
    PW_EACH (const struct pw_domain, domain, node->domains)
        if (domain->lost_seconds > 0)
            pw_note(notes, "gap", "domain",
                    pw_intern_printf(
                        "%s on %s was reset or unreadable for %.3g s, whose energy is missing",
                        domain->name, node->name, domain->lost_seconds));
    PW_EACH_RANK (rank, record)
        note_rank(notes, rank);
}

static void note_events(struct pw_notes *notes, const struct pw_job *job)
{
    g_autofree bool *moved = g_new0(bool, job->events->len + 1);
    PW_EACH (const struct pw_job_count, count, job->counts)
        moved[count->event] |= count->count > 0;
    for (guint i = 0; i < job->events->len; i++) {
        const struct pw_event *event = PW_ROW(struct pw_event, job->events, i);
        const char *topic = pw_intern_printf("counter %s", event->name);
        if (event->counted && !moved[i])
            pw_note(notes, topic, "", pw_intern_printf("%s never moved", topic));
        else if (event->asked_for && *event->reason)
            pw_note(notes, topic, "",
                    pw_intern_printf("%s is missing%s: %s", topic,
                                     event->counted ? " on some nodes" : "", event->reason));
    }
}

void pw_notes_close(struct pw_notes *notes, struct pw_job *job)
{
    note_events(notes, job);
    if (!job->mpi_seen && job->ranks->len > 0)
        pw_note(notes, PW_NO_MPI_TOPIC, "",
                notes->interposed
                    ? "no MPI seen: the program made no MPI call, or links MPI statically"
                    : "no MPI seen: nothing can be preloaded into a static or setuid program");
    PW_EACH (const struct note, note, notes->list)
        PW_APPEND(job->warnings, struct pw_warning, note->topic,
                  note->repeats
                      ? pw_intern_printf("%s (and %d more %s%s)", note->text, note->repeats,
                                         note->unit, note->repeats > 1 ? "s" : "")
                      : note->text);
    g_array_unref(notes->list);
    g_hash_table_unref(notes->numbering);
    g_free(notes);
}
