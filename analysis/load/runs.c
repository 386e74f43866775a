#include "analysis/load/runs.h"

#include "common/clock.h"
#include "format/record/folder/run_folder.h"

#include <math.h>
#include <string.h>

/* The nodes of one launch start this close together, even by clocks that differ a little. */
#define MOST_START_GAP_SECONDS 300.0

/* The run that claimed the folder; if it has no file here, the one with the most. */
static const char *main_run_id(const char *dir, const GArray *fragments)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const char *claimed = pw_folder_run_id(dir), *best = "";
    int most = 0;
    PW_EACH (const struct pw_fragment, fragment, fragments) {
        const char *id = fragment->run_id;
        if (*fragment->problem)
            continue;
        if (g_strcmp0(id, claimed) == 0)
            return id;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, id)) + 1;
        g_hash_table_insert(counts, (void *)id, GINT_TO_POINTER(count));
        best = count > most ? id : best;
        most = MAX(most, count);
    }
    return best;
}

/* The fragments that have one run id. */
struct claim {
    const char *run_id;
    GPtrArray *fragments;
    double gap_seconds; /* between its start and that of the main one */
};

static double start_seconds(const struct claim *claim)
{
    return pw_seconds(((const struct pw_fragment *)claim->fragments->pdata[0])->started_unix_ns);
}

/* The main one comes first. The caller frees the array, and the fragments of each. */
static GArray *claims_of_launch(const GArray *fragments, const char *main_id)
{
    GArray *claims = PW_ARRAY_OF(struct claim);
    g_autoptr(GHashTable) lists = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_fragment, fragment, fragments) {
        if (*fragment->problem || !pw_is_same_launch(main_id, fragment->run_id))
            continue;
        if (!g_hash_table_contains(lists, fragment->run_id)) {
            struct claim claim = {fragment->run_id, g_ptr_array_new()};
            g_hash_table_insert(lists, (void *)claim.run_id, claim.fragments);
            g_array_insert_val(claims, strcmp(claim.run_id, main_id) ? claims->len : 0, claim);
        }
        g_ptr_array_add(g_hash_table_lookup(lists, fragment->run_id), (void *)fragment);
    }
    return claims;
}

static int by_gap(const void *left, const void *right)
{
    double a = ((const struct claim *)left)->gap_seconds;
    double b = ((const struct claim *)right)->gap_seconds;
    return (a > b) - (a < b);
}

/* The nodes and the ranks of the run so far. */
struct members {
    GHashTable *nodes, *ranks;
};

/* NULL if it has no rank. */
static void *rank_key(const struct pw_fragment *fragment)
{
    int rank = pw_is_whole_node(fragment) ? fragment->lowest_rank : fragment->rank;
    return rank == PW_MAX_RANKS ? NULL : GINT_TO_POINTER(rank + 1);
}

/* A run has each node and each rank once. */
static bool admit(const struct members *members, const struct claim *claim)
{
    const struct pw_fragment *const *fragments = (const void *)claim->fragments->pdata;
    for (guint i = 0; i < claim->fragments->len; i++)
        if (g_hash_table_contains(members->nodes, fragments[i]->node) ||
            (rank_key(fragments[i]) &&
             g_hash_table_contains(members->ranks, rank_key(fragments[i]))))
            return false;
    for (guint i = 0; i < claim->fragments->len; i++) {
        g_hash_table_add(members->nodes, (void *)fragments[i]->node);
        g_hash_table_add(members->ranks, rank_key(fragments[i]));
    }
    return true;
}

GHashTable *pw_choose_run(const char *dir, const GArray *fragments)
{
    const char *main_id = main_run_id(dir, fragments);
    GHashTable *run_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) claims = claims_of_launch(fragments, main_id);
    g_hash_table_add(run_ids, (void *)main_id);
    PW_EACH (struct claim, claim, claims)
        claim->gap_seconds =
            fabs(start_seconds(claim) - start_seconds(PW_ROW(struct claim, claims, 0)));
    g_array_sort(claims, by_gap); /* stable, so the main one stays first */
    PW_EACH (const struct claim, claim, claims) {
        if (claim->gap_seconds <= MOST_START_GAP_SECONDS &&
            admit(&(struct members){nodes, ranks}, claim))
            g_hash_table_add(run_ids, (void *)claim->run_id);
        g_ptr_array_unref(claim->fragments);
    }
    return run_ids;
}
