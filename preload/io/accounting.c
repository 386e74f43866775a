#include "preload/io/accounting.h"

#include "common/hash.h"
#include "format/live/gpu_tools.h"
#include "preload/process.h"
#include "preload/sites/modules.h"
#include "preload/waits/hooks.h"

#include <sys/param.h>

/* The last entries are kept for what fits nowhere else, which then has no phase. */
enum { LAST_RESORTS = 64 };

/* A thread that has left its CPU is not back in fewer: some 20 us. Where ticks are not cycles,
 * their length is unknown, and any call may have blocked. */
#ifdef __x86_64__
enum { LONG_CALL_TICKS = 50000 };
#else
enum { LONG_CALL_TICKS = 1 };
#endif

enum { LEAST_BYTES_FOR_PAGE = 4096, LEAST_SHARE_FOR_PAGE = 100 /* one in so many ticks */ };

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker defines them */
extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
    _end[] __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

bool pw_io_is_on;

static _Thread_local bool is_first_thread;
static _Thread_local struct {
    const void *owner; /* NULL outside a statement */
    const struct pw_io_code *library;
    struct pw_io_call call;
} statement;
static struct pw_io_table before_page;
static uint64_t first_ticks;

struct key {
    uint64_t caller;
    uint16_t cell;
    bool is_sleep, is_shared;
};

static bool has_key(const struct pw_io_entry *entry, struct key key)
{
    return entry->caller == key.caller && entry->cell == key.cell &&
           entry->is_sleep == key.is_sleep && entry->is_shared == key.is_shared;
}

/* Returns 1 + its index, or 0 if the table has `limit` entries already. */
static PW_COLD uint16_t append(struct pw_io_table *table, struct key key, const char *name,
                               uint32_t limit)
{
    uint32_t index = table->count;
    do {
        if (index >= limit)
            return 0;
    } while (!atomic_compare_exchange_weak(&table->count, &index, index + 1));
    struct pw_io_entry *entry = &table->entries[index];
    entry->caller = key.caller;
    entry->cell = key.cell;
    entry->is_sleep = key.is_sleep;
    entry->is_shared = key.is_shared;
    memcpy(entry->name, name, strnlen(name, sizeof entry->name - 1));
    return (uint16_t)(index + 1);
}

/* An entry that loses the race for its slot stays without calls. NULL if there is no room. */
static inline struct pw_io_entry *find(struct pw_io_table *table, struct key key, const char *name,
                                       uint32_t limit)
{
    uint64_t at = pw_hash_number(key.caller << 16 | key.cell);
    for (int probes = 0; probes < PW_IO_SLOTS; probes++, at++) {
        _Atomic uint16_t *slot = &table->slots[at % PW_IO_SLOTS];
        uint16_t number = atomic_load_explicit(slot, memory_order_acquire), added;
        if (PW_UNLIKELY(!number)) {
            if (!(added = append(table, key, name, limit)))
                return NULL;
            number = atomic_compare_exchange_strong(slot, &number, added) ? added : number;
        }
        struct pw_io_entry *entry = &table->entries[(number - 1U) % PW_MAX_IO_ENTRIES];
        if (has_key(entry, key))
            return entry;
    }
    return NULL;
}

static inline struct pw_io_entry *entry_for(struct pw_io_table *table, struct key key,
                                            const char *name)
{
    struct pw_io_entry *entry = find(table, key, name, PW_MAX_IO_CALLERS);
    if (PW_LIKELY(entry))
        return entry;
    key.caller = 0;
    entry = find(table, key, "", PW_MAX_IO_ENTRIES - LAST_RESORTS);
    return entry ? entry
                 : find(table, (struct key){.is_sleep = key.is_sleep, .is_shared = true}, "",
                        PW_MAX_IO_ENTRIES);
}

/* No signal can come in the middle of one instruction, which is far cheaper than a locked one. */
static inline void add(const struct pw_io_entry *entry, _Atomic uint64_t *word, uint64_t amount)
{
#ifdef __x86_64__
    if (!entry->is_shared) {
        __asm__("addq %1, %0" : "+m"(*(uint64_t *)word) : "er"(amount));
        return;
    }
#endif
    (void)entry;
    atomic_fetch_add_explicit(word, amount, memory_order_release);
}

struct figures {
    uint64_t calls, ticks, long_ticks, bytes_read, bytes_written;
};

static inline void add_figures(struct pw_io_entry *entry, struct figures figures)
{
    if (figures.ticks)
        add(entry, &entry->ticks, figures.ticks);
    if (figures.long_ticks)
        add(entry, &entry->long_ticks, figures.long_ticks);
    if (figures.bytes_read)
        add(entry, &entry->bytes_read, figures.bytes_read);
    if (figures.bytes_written)
        add(entry, &entry->bytes_written, figures.bytes_written);
    add(entry, &entry->calls, figures.calls);
}

/* A thread that uses neither MPI nor regions works beside the rank's phases, and may be MPI's own.
 * So its bytes count, but not its time. */
static inline void add_call(const struct pw_io_call *call)
{
    struct pw_thread *thread = pw_self;
    bool is_timed = call->start_ticks && (thread || is_first_thread);
    uint64_t now_ticks = is_timed ? pw_ticks() : 0;
    bool is_ours = (uintptr_t)call->caller - (uintptr_t)__ehdr_start <
                   (uintptr_t)_end - (uintptr_t)__ehdr_start;
    if (is_ours || !(thread || is_first_thread || call->bytes_read || call->bytes_written))
        return;
    struct key key = {(uintptr_t)call->caller, thread ? pw_cell_number(thread, thread->open) : 0,
                      call->is_sleep};
    key.is_shared = !key.cell && !is_first_thread;
    struct pw_io_entry *entry = entry_for(pw_page ? &pw_page->io : &before_page, key, call->name);
    if (PW_UNLIKELY(!entry))
        return;
    uint64_t ticks = now_ticks > call->start_ticks ? now_ticks - call->start_ticks : 0;
    add_figures(entry, (struct figures){1, ticks, ticks >= LONG_CALL_TICKS ? ticks : 0,
                                        call->bytes_read, call->bytes_written});
    if (PW_UNLIKELY(thread && is_timed && now_ticks >= thread->due_ticks))
        pw_waits_note_io(thread, (uint32_t)(entry - pw_page->io.entries), call->start_ticks,
                         now_ticks);
}

static void add_within_statement(const struct pw_io_call *call)
{
    if (statement.call.start_ticks) {
        statement.call.bytes_read += call->bytes_read;
        statement.call.bytes_written += call->bytes_written;
        return;
    }
    struct pw_io_call moved = *call;
    moved.name = statement.call.name;
    moved.caller = statement.call.caller;
    add_call(&moved);
}

/* A signal handler's own calls do not come from the library, and so stay its own. */
void pw_io_add(const struct pw_io_call *call)
{
    if (PW_UNLIKELY(statement.owner) &&
        (uintptr_t)call->caller - statement.library->start < statement.library->size)
        add_within_statement(call);
    else
        add_call(call);
}

/* The bytes of a statement that has not ended go to the next one that is timed. */
void pw_io_begin_statement(const void *owner, const char *name, const void *caller, bool is_timed,
                           const struct pw_io_code *library)
{
    if (!pw_io_is_wanted())
        return;
    statement.library = library;
    statement.call.name = name;
    statement.call.caller = caller;
    statement.call.start_ticks = is_timed ? pw_ticks() : 0;
    atomic_signal_fence(memory_order_release);
    statement.owner = owner;
}

void pw_io_end_statement(const void *owner)
{
    if (statement.owner != owner)
        return;
    statement.owner = NULL;
    if (!statement.call.start_ticks)
        return;
    struct pw_io_call call = statement.call;
    statement.call.bytes_read = statement.call.bytes_written = 0;
    /* A function among its items may have made an MPI call or begun a region. */
    if (pw_self)
        call.start_ticks = MAX(call.start_ticks, pw_self->open->opened_ticks);
    add_call(&call);
}

/* An entry that has no calls yet may still be in the making, and is looked at again. */
void pw_io_locate_callers(void)
{
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    struct pw_io_table *table = &pw_page->io;
    if (table->located_count >= table->count || atomic_flag_test_and_set(&is_busy))
        return;
    bool is_complete = true;
    for (uint32_t i = table->located_count; i < MIN(table->count, PW_MAX_IO_ENTRIES); i++) {
        struct pw_io_entry *entry = &table->entries[i];
        uint16_t module;
        is_complete &= entry->calls > 0;
        table->located_count += is_complete;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        if (entry->calls && entry->caller && !entry->module &&
            pw_locate_code((const char *)entry->caller - 1, &module, &entry->offset))
            entry->module = module;
    }
    atomic_flag_clear(&is_busy);
}

bool pw_io_is_worth_a_page(void)
{
    uint64_t ticks = 0, bytes = 0;
    for (uint32_t i = 0; i < before_page.count; i++) {
        ticks += before_page.entries[i].ticks;
        bytes += before_page.entries[i].bytes_read + before_page.entries[i].bytes_written;
    }
    return bytes >= LEAST_BYTES_FOR_PAGE ||
           ticks > (pw_ticks() - first_ticks) / LEAST_SHARE_FOR_PAGE;
}

void pw_io_move_to_page(void)
{
    for (uint32_t i = 0; i < before_page.count; i++) {
        const struct pw_io_entry *early = &before_page.entries[i];
        struct key key = {early->caller, 0, early->is_sleep, true};
        struct pw_io_entry *entry = early->calls ? entry_for(&pw_page->io, key, early->name) : NULL;
        if (entry)
            add_figures(entry, (struct figures){early->calls, early->ticks, early->long_ticks,
                                                early->bytes_read, early->bytes_written});
    }
}

__attribute__((constructor)) static void start(void)
{
    is_first_thread = true;
    first_ticks = pw_ticks();
    pw_io_is_on = !pw_variable_is_on(PW_NO_IO_VARIABLE);
    if (pw_io_is_on)
        pw_io_bind_runtimes();
}
