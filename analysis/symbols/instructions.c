#include "analysis/symbols/instructions.h"

#include "analysis/symbols/assembly/disassembly.h"
#include "analysis/symbols/assembly/loops.h"
#include "common/largest.h"

#include <string.h>

enum { LARGEST_BODY_BYTES = 1 << 20 };
enum { WHOLE_INSTRUCTIONS = 300, MOST_INSTRUCTIONS = 2000 }; /* of one body */

/* One function of a binary, with all that is inlined into it. */
struct body {
    int module;
    struct pw_machine_code code;
    GArray *sampled; /* its offsets (uint64_t), in order */
    double joules;
};

struct listing {
    struct pw_function_index *index;
    struct pw_job *job;
    struct pw_symbols *symbols;
};

static struct pw_module *module_at(const struct listing *listing, int row)
{
    const struct pw_job_module *facts = PW_ROW(struct pw_job_module, listing->job->modules, row);
    return pw_symbols_module(listing->symbols, &(struct pw_segment){facts->path, facts->identity});
}

static int by_address(const void *left, const void *right)
{
    const struct pw_job_place *a = left, *b = right;
    return a->module != b->module ? a->module - b->module
                                  : (a->offset > b->offset) - (a->offset < b->offset);
}

static void clear_body(void *body)
{
    g_array_unref(((struct body *)body)->sampled);
}

static GArray *find_bodies(const struct listing *listing)
{
    g_autoptr(GArray) places = PW_ARRAY_OF(struct pw_job_place);
    PW_EACH (const struct pw_job_place, place, listing->job->places)
        if (place->joules > 0 && place->offset != PW_ANYWHERE)
            g_array_append_vals(places, place, 1);
    g_array_sort(places, by_address);
    GArray *bodies = PW_ARRAY_OF(struct body);
    g_array_set_clear_func(bodies, clear_body);
    struct body *last = NULL;
    PW_EACH (const struct pw_job_place, place, places) {
        uint64_t offset = (uint64_t)place->offset;
        if (!last || last->module != place->module ||
            offset - last->code.start >= last->code.size) {
            struct pw_machine_code code = pw_module_code(module_at(listing, place->module), offset);
            if (!code.bytes || code.size > LARGEST_BODY_BYTES)
                continue;
            PW_APPEND(bodies, struct body, place->module, code, PW_ARRAY_OF(uint64_t));
            last = PW_ROW(struct body, bodies, bodies->len - 1);
        }
        g_array_append_val(last->sampled, offset);
        last->joules += place->joules;
    }
    return bodies;
}

/* Of a long body, the basic blocks with the most energy. Returns a flag for each instruction. */
static bool *choose(const struct listing *listing, const struct body *body, const GArray *decoded)
{
    const struct pw_instruction *all = (const void *)decoded->data;
    bool *is_chosen = g_new0(bool, decoded->len + 1);
    g_autofree double *joules = g_new0(double, decoded->len + 1); /* at the first of each block */
    for (guint i = 0, first = 0; i < decoded->len; i++) {
        const struct pw_job_place *place =
            pw_find_place(listing->index, body->module, (int64_t)all[i].offset);
        first = all[i].block == all[i].offset ? i : first;
        joules[first] += place ? place->joules : 0;
        is_chosen[i] = decoded->len <= WHOLE_INSTRUCTIONS;
    }
    g_autoptr(GArray) hottest = pw_largest(joules, decoded->len, decoded->len, 0);
    guint count = 0;
    PW_EACH (const int, first, hottest)
        for (guint i = (guint)*first;
             i < decoded->len && all[i].block == all[*first].block && count++ < MOST_INSTRUCTIONS;
             i++)
            is_chosen[i] = true;
    return is_chosen;
}

static void add_row(const struct listing *listing, struct pw_job_instruction row)
{
    const struct pw_job_place *place = pw_find_place(listing->index, row.module, row.offset);
    place = place ? place : &(struct pw_job_place){0};
    row.seconds = place->seconds;
    row.joules = place->joules;
    memcpy(row.loads, place->loads, sizeof row.loads);
    g_array_append_val(listing->job->instructions, row);
}

static const char *text_of(struct pw_module *module, const struct pw_instruction *instruction)
{
    const char *callee = instruction->flow == PW_CALLS && instruction->target
                             ? pw_module_symbol(module, instruction->target)
                             : NULL;
    return callee ? pw_intern_printf("%s <%s>", instruction->text, callee)
                  : g_intern_string(instruction->text);
}

static void list_body(const struct listing *listing, const struct body *body)
{
    struct pw_module *module = module_at(listing, body->module);
    const char *path = pw_module_facts(module)->path;
    g_autoptr(GArray) decoded = pw_disassemble(&body->code, body->sampled);
    pw_find_loops(decoded);
    g_autofree bool *is_chosen = choose(listing, body, decoded);
    for (guint i = 0; i < decoded->len; i++) {
        const struct pw_instruction *own = PW_ROW(struct pw_instruction, decoded, i);
        if (!is_chosen[i])
            continue;
        const GArray *locations = pw_module_locate(module, (int64_t)own->offset);
        const struct pw_location *outer = PW_ROW(struct pw_location, locations, 0);
        const struct pw_location *inner = outer + locations->len - 1;
        add_row(listing,
                (struct pw_job_instruction){body->module, (int64_t)own->offset,
                                            pw_add_function_at(listing->index, outer, path),
                                            pw_add_function_at(listing->index, inner, path),
                                            inner->file, inner->line, text_of(module, own),
                                            own->arithmetic, own->bits, i == 0 || !is_chosen[i - 1],
                                            (int64_t)own->block, (int64_t)own->loop, own->depth});
    }
}

static int recalled_function(const struct listing *listing, const struct pw_job *earlier, int row)
{
    const struct pw_job_function *old = PW_ROW(struct pw_job_function, earlier->functions, row);
    return pw_add_function(
        listing->index,
        &(struct pw_job_function){old->name, old->module, old->file, old->line, old->kind});
}

/* Where a binary has gone, the earlier merge's instructions get this one's figures. */
static void recall(const struct listing *listing, const struct pw_job *earlier, int module)
{
    const struct pw_job_module *own = PW_ROW(struct pw_job_module, listing->job->modules, module);
    PW_EACH (const struct pw_job_instruction, old, earlier->instructions) {
        const struct pw_job_module *facts =
            PW_ROW(struct pw_job_module, earlier->modules, old->module);
        if (strcmp(facts->identity, own->identity) != 0 ||
            strcmp(facts->path, pw_valid_text(own->path)) != 0)
            continue;
        struct pw_job_instruction row = *old;
        row.module = module;
        row.outer_function = recalled_function(listing, earlier, old->outer_function);
        row.function = recalled_function(listing, earlier, old->function);
        add_row(listing, row);
    }
}

void pw_list_instructions(struct pw_function_index *index, struct pw_symbols *symbols)
{
    if (!symbols)
        return;
    const struct listing listing = {index, index->job, symbols};
    g_autoptr(GArray) bodies = find_bodies(&listing);
    g_autofree double *joules = g_new(double, bodies->len + 1);
    g_autofree bool *is_there = g_new0(bool, index->job->modules->len + 1);
    for (guint i = 0; i < bodies->len; i++) {
        joules[i] = PW_ROW(struct body, bodies, i)->joules;
        is_there[PW_ROW(struct body, bodies, i)->module] = true;
    }
    g_autoptr(GArray) largest = pw_largest(joules, bodies->len, PW_MOST_DISASSEMBLED, 0);
    PW_EACH (const int, row, largest)
        list_body(&listing, PW_ROW(struct body, bodies, *row));
    for (guint i = 0; pw_symbols_earlier(symbols) && i < index->job->modules->len; i++)
        if (!is_there[i])
            recall(&listing, pw_symbols_earlier(symbols), (int)i);
}
