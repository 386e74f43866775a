#include "analysis/ledger/add/add.h"

#include "analysis/ledger/add/readers.h"
#include "analysis/ledger/add/store.h"
#include "common/clock.h"
#include "common/text/cli.h"
#include "common/text/progress.h"
#include "common/text/user_name.h"

#include <errno.h>
#include <stdlib.h>

/* A kill loses at most one transaction. Each recharges the hours that it touches, so there must not
 * be many: they take at most a quarter of the time. */
enum { LEAST_BATCH_MS = 1000, WAITS_PER_STORE = 3, MOST_BATCH_READINGS = 200000 };

static const char *const outcome_names[] = {"added", "replaced", "unchanged", "skipped"};

struct result {
    const char *folder, *user, *reason;
    enum pw_add_outcome outcome;
};

struct addition {
    struct pw_ledger *ledger;
    GArray *folders; /* struct pw_ledger_folder: those that are new or have changed */
    GArray *results;
    int64_t counts[PW_OUTCOME_COUNT];
    struct pw_progress progress;
};

static void note(struct addition *addition, struct result result)
{
    addition->counts[result.outcome]++;
    if (result.outcome == PW_SKIPPED) {
        pw_progress_end(&addition->progress); /* its next step draws it again */
        pw_say("warning: %s is skipped: %s", result.folder, result.reason);
    }
    if (result.outcome == PW_UNCHANGED)
        return;
    result.folder = pw_valid_text(result.folder);
    result.reason = pw_valid_text(result.reason ? result.reason : "");
    g_array_append_val(addition->results, result);
}

static void skip(const char *path, const char *reason, void *addition)
{
    note(addition, (struct result){path, "", reason, PW_SKIPPED});
}

static bool consider(const struct pw_found_run *run, void *context)
{
    struct addition *addition = context;
    struct pw_ledger_folder folder;
    struct pw_error error;
    if (pw_inspect_folder(run, &folder, &error) < 0) {
        skip(run->path, error.text, addition);
    } else if (pw_ledger_knows(addition->ledger, &folder)) {
        addition->counts[PW_UNCHANGED]++;
        g_free(folder.path);
    } else {
        g_array_append_val(addition->folders, folder);
    }
    return true;
}

static int store(struct addition *addition, GArray *arrivals, struct pw_error *error)
{
    if (pw_ledger_store(addition->ledger, arrivals, error) < 0)
        return -1;
    PW_EACH (const struct pw_arrival, arrival, arrivals)
        note(addition, (struct result){arrival->folder->path, pw_user_name(arrival->folder->owner),
                                       arrival->reason, arrival->outcome});
    g_array_set_size(arrivals, 0);
    return 0;
}

static void clear_arrival(void *arrival)
{
    pw_entry_destroy(((struct pw_arrival *)arrival)->entry);
}

/* The ledger is locked only to store, never while a run is read. */
static int read_and_store(struct addition *addition, struct pw_error *error)
{
    g_autoptr(pw_readers) readers = pw_readers_create(addition->folders);
    g_autoptr(GArray) arrivals = PW_ARRAY_OF(struct pw_arrival);
    g_array_set_clear_func(arrivals, clear_arrival);
    int64_t due_ns = pw_now_ns() + LEAST_BATCH_MS * PW_NS_PER_MS, reading_count = 0;
    PW_EACH (const struct pw_ledger_folder, folder, addition->folders) {
        struct pw_error failure;
        struct pw_entry *entry = pw_readers_next(readers, &failure);
        if (entry)
            PW_APPEND(arrivals, struct pw_arrival, folder, entry);
        else
            skip(folder->path, failure.text, addition);
        reading_count += entry ? entry->readings->len : 0;
        pw_progress_step(&addition->progress);
        int64_t start_ns = pw_now_ns();
        if (start_ns < due_ns && reading_count < MOST_BATCH_READINGS)
            continue;
        if (store(addition, arrivals, error) < 0)
            return -1;
        int64_t now_ns = pw_now_ns();
        due_ns = now_ns + MAX(LEAST_BATCH_MS * PW_NS_PER_MS, WAITS_PER_STORE * (now_ns - start_ns));
        reading_count = 0;
    }
    return store(addition, arrivals, error);
}

static int by_reader(const void *left, const void *right)
{
    const struct pw_ledger_folder *a = left, *b = right;
    return (a->reader > b->reader) - (a->reader < b->reader);
}

static void clear_folder(void *folder)
{
    g_free(((struct pw_ledger_folder *)folder)->path);
}

/* So that a folder has one name, from wherever it is added. */
static GPtrArray *real_paths_of(char *const *dirs, struct pw_error *error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(free);
    for (char *const *dir = dirs; *dir; dir++) {
        char *path = realpath(*dir, NULL);
        if (!path) {
            pw_fail(error, errno, "cannot open the folder %s", *dir);
            return NULL;
        }
        g_ptr_array_add(paths, path);
    }
    return g_steal_pointer(&paths);
}

static json_t *result_json(const void *row, G_GNUC_UNUSED const void *context)
{
    const struct result *result = row;
    return json_pack("{ss so ss so}", "folder", result->folder, "user", pw_json_text(result->user),
                     "outcome", outcome_names[result->outcome], "reason",
                     pw_json_text(result->reason));
}

static struct pw_ledger_report *report_of(const struct addition *addition)
{
    static const struct pw_column columns[] = {{"folder", "Folder", PW_TEXT_COLUMN},
                                               {"user", "User", PW_TEXT_COLUMN},
                                               {"outcome", "Outcome", PW_TEXT_COLUMN},
                                               {"reason", "Reason", PW_TEXT_COLUMN},
                                               {0}};
    struct pw_ledger_report *report = pw_ledger_report_create("add");
    g_autoptr(GString) line = g_string_new(NULL);
    for (int i = 0; i < PW_OUTCOME_COUNT; i++) {
        json_object_set_new(report->facts, outcome_names[i], json_integer(addition->counts[i]));
        g_string_append_printf(line, "%s%" G_GINT64_FORMAT " %s", i ? ", " : "",
                               addition->counts[i], outcome_names[i]);
    }
    pw_ledger_report_say(report, "Runs", "%s", line->str);
    pw_ledger_report_add_table(report, "runs", "Runs", columns, g_array_ref(addition->results),
                               result_json, NULL)
        ->is_for_programs = true;
    return report;
}

struct pw_ledger_report *pw_ledger_add(const char *ledger_path, char *const *dirs,
                                       struct pw_error *error)
{
    g_autoptr(GPtrArray) paths = real_paths_of(dirs, error);
    g_autoptr(pw_ledger) ledger = paths ? pw_ledger_open_to_add(ledger_path, error) : NULL;
    if (!ledger)
        return NULL;
    g_autoptr(GArray) folders = PW_ARRAY_OF(struct pw_ledger_folder);
    g_autoptr(GArray) results = PW_ARRAY_OF(struct result);
    g_array_set_clear_func(folders, clear_folder);
    struct addition addition = {ledger, folders, results};
    for (guint i = 0; i < paths->len; i++)
        if (pw_walk_runs(paths->pdata[i], &(struct pw_tree_walk){consider, skip, &addition},
                         error) < 0)
            return NULL;
    g_array_sort(folders, by_reader);
    addition.progress = pw_progress_start("Adding", folders->len);
    int result = read_and_store(&addition, error);
    pw_progress_end(&addition.progress);
    return result < 0 ? NULL : report_of(&addition);
}
