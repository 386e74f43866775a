#include "recorder/stacks/profile.h"

#include "common/hash.h"

#include <string.h>

enum { MAX_SEGMENTS = 1024, MAX_THREADS = 1024 };

/* Finds the rows of a table by their first bytes, with open addressing. */
struct index {
    GArray *rows;
    size_t key_size;
    guint slot_count;
    guint16 *slots; /* a row plus 1 */
};

struct pw_profile {
    struct pw_rank *rank;
    GHashTable *segment_rows, *thread_rows; /* plus 1 */
    struct index callers, stack_hits, thread_hits, event_hits;
};

static struct index create_index(GArray *rows, size_t key_size, guint limit)
{
    return (struct index){rows, key_size, 2 * limit, g_new0(guint16, 2 * (size_t)limit)};
}

static void *row_at(const struct index *index, guint row)
{
    return index->rows->data + (size_t)row * g_array_get_element_size(index->rows);
}

/* Appends the key, as a row, if it is not there. */
static guint find_or_add(struct index *index, const void *key)
{
    uint64_t words[3] = {0}, hash = 0; /* room for either kind of key */
    memcpy(words, key, index->key_size);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = pw_hash_number(hash + words[i]);
    for (;; hash++) {
        guint16 *slot = &index->slots[hash % index->slot_count];
        if (!*slot)
            *slot = (guint16)g_array_append_vals(index->rows, key, 1)->len;
        if (memcmp(row_at(index, *slot - 1U), key, index->key_size) == 0)
            return *slot - 1U;
    }
}

/* Empties the table, and returns what it held. */
static GArray *take_rows(struct index *index)
{
    GArray *rows = g_array_new(FALSE, FALSE, g_array_get_element_size(index->rows));
    g_array_append_vals(rows, index->rows->data, index->rows->len);
    g_array_set_size(index->rows, 0);
    memset(index->slots, 0, index->slot_count * sizeof *index->slots);
    return rows;
}

struct pw_profile *pw_profile_create(struct pw_rank *rank)
{
    size_t hit_key = offsetof(struct pw_hit, event) + sizeof(int32_t);
    struct pw_profile *profile = g_new(struct pw_profile, 1);
    *profile = (struct pw_profile){
        .rank = rank,
        .segment_rows = g_hash_table_new(NULL, NULL),
        .thread_rows = g_hash_table_new(NULL, NULL),
        .callers = create_index(rank->callers, sizeof(struct pw_caller), PW_MAX_CALLERS),
        .stack_hits = create_index(rank->stack_hits, hit_key, PW_MAX_STACK_HITS),
        .thread_hits = create_index(rank->thread_hits, hit_key, PW_MAX_THREAD_HITS),
        .event_hits = create_index(rank->event_hits, hit_key, PW_MAX_EVENT_HITS),
    };
    return profile;
}

void pw_profile_destroy(struct pw_profile *profile)
{
    if (!profile)
        return;
    g_hash_table_unref(profile->segment_rows);
    g_hash_table_unref(profile->thread_rows);
    g_free(profile->callers.slots);
    g_free(profile->stack_hits.slots);
    g_free(profile->thread_hits.slots);
    g_free(profile->event_hits.slots);
    g_free(profile);
}

/* Once the addresses run short, a segment gets only the one that means "somewhere in it". */
static guint add_segment(GArray *segments, struct pw_segment segment)
{
    const struct pw_segment *last =
        segments->len ? PW_ROW(struct pw_segment, segments, segments->len - 1) : NULL;
    segment.first_address = last ? last->first_address + last->length + 1 : PW_FIRST_ADDRESS;
    if (segment.length > INT32_MAX - 2 * MAX_SEGMENTS - segment.first_address)
        segment.length = 0;
    return g_array_append_val(segments, segment)->len;
}

int32_t pw_profile_address(struct pw_profile *profile, const struct pw_segment *segment,
                           int32_t distance)
{
    GArray *segments = profile->rank->segments;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(profile->segment_rows, segment));
    if (!number && segments->len == MAX_SEGMENTS)
        return PW_UNKNOWN_ADDRESS;
    if (!number) {
        number = add_segment(segments, *segment);
        g_hash_table_insert(profile->segment_rows, (void *)segment, GUINT_TO_POINTER(number));
    }
    const struct pw_segment *own = PW_ROW(struct pw_segment, segments, number - 1);
    return own->first_address + (distance < own->length ? distance + 1 : 0);
}

int32_t pw_profile_thread(struct pw_profile *profile, int32_t tid)
{
    GArray *threads = profile->rank->threads;
    int number = GPOINTER_TO_INT(g_hash_table_lookup(profile->thread_rows, GINT_TO_POINTER(tid)));
    if (number)
        return number - 1;
    if (threads->len < MAX_THREADS - 1) {
        PW_APPEND(threads, struct pw_thread_name, tid, NULL);
        g_hash_table_insert(profile->thread_rows, GINT_TO_POINTER(tid),
                            GUINT_TO_POINTER(threads->len));
    } else if (threads->len < MAX_THREADS) {
        PW_APPEND(threads, struct pw_thread_name, 0, "(later threads)");
    }
    return (int32_t)threads->len - 1;
}

/* stack is innermost first. */
static int32_t add_callers(struct pw_profile *profile, const int32_t *stack, size_t depth)
{
    int32_t row = -1;
    while (depth-- > 0)
        row = (int32_t)find_or_add(&profile->callers, &(struct pw_caller){row, stack[depth]});
    return row;
}

static void add_hit(struct index *index, struct pw_hit hit)
{
    int64_t samples = hit.samples;
    hit.samples = 0;
    ((struct pw_hit *)row_at(index, find_or_add(index, &hit)))->samples += samples;
}

static int most_samples_first(const void *left, const void *right)
{
    const struct pw_hit *a = left, *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

/* The commonest stacks fill up to a quarter of the hits and half of the callers. The others
 * count as not unwound, and so get callers from their like in the merge. */
static void drop_rare_callers(struct pw_profile *profile)
{
    g_autoptr(GArray) callers = take_rows(&profile->callers);
    g_autoptr(GArray) hits = take_rows(&profile->stack_hits);
    g_array_sort(hits, most_samples_first);
    PW_EACH (struct pw_hit, hit, hits) {
        int32_t stack[PW_MAX_STACK_DEPTH];
        size_t depth = 0;
        bool has_room = profile->stack_hits.rows->len < PW_MAX_STACK_HITS / 4 &&
                        profile->callers.rows->len < PW_MAX_CALLERS / 2;
        for (int32_t at = has_room ? hit->caller : -1; at >= 0;
             at = PW_ROW(struct pw_caller, callers, at)->parent)
            stack[depth++] = PW_ROW(struct pw_caller, callers, at)->address;
        if (!has_room)
            stack[depth++] = PW_NOT_UNWOUND_ADDRESS;
        hit->caller = add_callers(profile, stack, depth);
        add_hit(&profile->stack_hits, *hit);
    }
}

/* The commonest addresses fill half of the table. With more than a quarter's worth of combinations
 * of phase, thread and module, the rarest are dropped. Returns how many samples those had. */
static int64_t coarsen_rare_addresses(struct index *index, const GArray *segments, guint limit)
{
    g_autoptr(GArray) hits = take_rows(index);
    int64_t dropped = 0;
    g_array_sort(hits, most_samples_first);
    PW_EACH (struct pw_hit, hit, hits) {
        const struct pw_segment *segment = pw_segment_at(segments, hit->address);
        if (index->rows->len >= limit / 2) {
            hit->address = segment ? segment->first_address : hit->address;
            hit->caller = -1;
        }
        add_hit(index, *hit);
    }
    if (index->rows->len <= limit / 4 * 3)
        return 0;
    g_autoptr(GArray) coarse = take_rows(index);
    g_array_sort(coarse, most_samples_first);
    PW_EACH (const struct pw_hit, hit, coarse)
        if (index->rows->len < limit / 4 * 3)
            add_hit(index, *hit);
        else
            dropped += hit->samples;
    return dropped;
}

static void make_room(struct pw_profile *profile)
{
    struct pw_rank *rank = profile->rank;
    if (rank->stack_hits->len == PW_MAX_STACK_HITS ||
        rank->callers->len + PW_MAX_STACK_DEPTH > PW_MAX_CALLERS) {
        drop_rare_callers(profile);
        if (rank->stack_hits->len > PW_MAX_STACK_HITS / 4 * 3)
            rank->lost_samples +=
                coarsen_rare_addresses(&profile->stack_hits, rank->segments, PW_MAX_STACK_HITS);
    }
    if (rank->thread_hits->len == PW_MAX_THREAD_HITS)
        coarsen_rare_addresses(&profile->thread_hits, rank->segments, PW_MAX_THREAD_HITS);
}

void pw_profile_add(struct pw_profile *profile, int32_t phase, int32_t thread, bool in_call,
                    const int32_t *stack, size_t depth)
{
    make_room(profile);
    add_hit(&profile->stack_hits,
            (struct pw_hit){phase, stack[0], add_callers(profile, stack + 1, depth - 1), -1,
                            .samples = 1});
    /* Whether a thread in the kernel works or waits depends on who has called it. */
    int32_t address = stack[stack[0] == PW_KERNEL_ADDRESS && depth > 1 && stack[1] >= 0];
    add_hit(&profile->thread_hits,
            (struct pw_hit){phase, address, -1, thread, in_call, .samples = 1});
}

void pw_profile_add_event(struct pw_profile *profile, int32_t event, int32_t address)
{
    if (profile->rank->event_hits->len == PW_MAX_EVENT_HITS)
        coarsen_rare_addresses(&profile->event_hits, profile->rank->segments, PW_MAX_EVENT_HITS);
    add_hit(&profile->event_hits, (struct pw_hit){-1, address, -1, -1, 0, event, 1});
}
