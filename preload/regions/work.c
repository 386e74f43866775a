#include "preload/regions/work.h"

#include "common/hash.h"
#include "preload/process.h"
#include "preload/regions/stack.h"

#include <pthread.h>

enum {
    SLOT_COUNT = 2 * PW_MAX_WORK_SUMS,
    STRIPES = 64, /* up to so many threads add to one region's work without meeting */
    /* The last sums are kept for work in no region, so that the job's total is always whole. */
    MOST_SUMS_IN_REGIONS = PW_MAX_WORK_SUMS - PW_MAX_UNITS,
};

struct key {
    uint16_t cell;
    uint8_t unit, stripe;
};

/* Open addressing; a slot holds 1 + its sum. Keys never change, so only adding takes the lock. */
static _Atomic uint16_t slots[SLOT_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool has_sums;
static _Atomic bool has_parents_page; /* which stays mapped after a fork, but is never read */
static _Atomic unsigned thread_count;
static _Thread_local unsigned thread_number;

static int find_unit(const char *name)
{
    uint32_t count = atomic_load_explicit(&pw_page->work.unit_count, memory_order_acquire);
    for (uint32_t unit = 0; unit < count; unit++)
        if (strcmp(pw_page->work.units[unit], name) == 0)
            return (int)unit;
    return -1;
}

static PW_COLD int add_unit(const char *name)
{
    struct pw_page_work *work = &pw_page->work;
    pthread_mutex_lock(&lock);
    int unit = find_unit(name);
    if (unit < 0 && work->unit_count < PW_MAX_UNITS && strlen(name) <= PW_MAX_UNIT_NAME) {
        unit = (int)work->unit_count;
        memcpy(work->units[unit], name, strlen(name));
        work->unit_count++;
    }
    pthread_mutex_unlock(&lock);
    if (unit < 0)
        pw_note_fault(PW_FAULT_WORK_UNIT, name);
    return unit;
}

/* Returns the sum, or NULL and the empty slot in which it belongs. */
static struct pw_work_sum *look_up(struct key key, size_t *slot)
{
    uint64_t hash = pw_hash_number((uint64_t)key.cell << 16 | (uint64_t)key.unit << 8 | key.stripe);
    for (*slot = hash % SLOT_COUNT;; *slot = (*slot + 1) % SLOT_COUNT) {
        uint16_t number = atomic_load_explicit(&slots[*slot], memory_order_acquire);
        struct pw_work_sum *sum = number ? &pw_page->work.sums[number - 1] : NULL;
        if (!sum || (sum->cell == key.cell && sum->unit == key.unit && sum->stripe == key.stripe))
            return sum;
    }
}

static PW_COLD struct pw_work_sum *add_sum(struct key key)
{
    struct pw_page_work *work = &pw_page->work;
    size_t slot;
    pthread_mutex_lock(&lock);
    if (work->sum_count >= MOST_SUMS_IN_REGIONS && !look_up(key, &slot)) {
        pw_note_fault(PW_FAULT_TOO_MUCH_WORK, NULL);
        key = (struct key){.unit = key.unit};
    }
    struct pw_work_sum *sum = look_up(key, &slot);
    if (!sum) {
        sum = &work->sums[work->sum_count];
        sum->cell = key.cell;
        sum->unit = key.unit;
        sum->stripe = key.stripe;
        has_sums = true;
        slots[slot] = (uint16_t)++work->sum_count;
    }
    pthread_mutex_unlock(&lock);
    return sum;
}

/* A thread that only declares work gets no state, so that it takes no part in the rank's time. */
void pw_add_work(const char *name, double amount)
{
    if (PW_UNLIKELY(!pw_page || has_parents_page)) {
        if (!pw_thread())
            return;
        has_parents_page = false;
    }
    if (PW_UNLIKELY(!name || !*name || !(amount >= 0 && amount <= PW_MOST_WORK))) {
        pw_note_fault(PW_FAULT_BAD_WORK, name && *name ? name : NULL);
        return;
    }
    int unit = find_unit(name);
    if (PW_UNLIKELY(unit < 0) && (unit = add_unit(name)) < 0)
        return;
    if (PW_UNLIKELY(!thread_number))
        thread_number = ++thread_count;
    struct key key = {pw_stack_working_cell(), (uint8_t)unit, thread_number % STRIPES};
    size_t slot;
    struct pw_work_sum *sum = look_up(key, &slot);
    if (PW_UNLIKELY(!sum))
        sum = add_sum(key);
    /* Not +=, which on an atomic double needs libatomic. */
    double known = atomic_load_explicit(&sum->amount, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&sum->amount, &known, known + amount))
        continue;
}

/* A forked child gets a new page. */
static void forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    has_parents_page = true;
    if (atomic_exchange(&has_sums, false))
        memset((void *)slots, 0, sizeof slots);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget);
}
