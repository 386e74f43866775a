#include "analysis/symbols/code.h"

#include "analysis/symbols/call_tree.h"

#include <stdlib.h>

static int add_places(struct pw_code *code, const struct pw_rank *rank, int32_t address)
{
    static const struct pw_segment kernel = {"[kernel]", ""}, unknown = {"[unknown]", ""};
    const struct pw_segment *segment = pw_segment_at(rank->segments, address);
    int64_t offset = segment && address > segment->first_address
                         ? segment->offset + (address - segment->first_address - 1)
                         : PW_ANYWHERE;
    if (!segment)
        segment = address == PW_KERNEL_ADDRESS ? &kernel : &unknown;
    struct pw_module *module = pw_symbols_module(code->symbols, segment);
    int module_row = pw_add_module(&code->function_index, pw_module_facts(module));
    const GArray *locations = pw_module_locate(module, offset);
    g_autoptr(GArray) places = PW_ARRAY_OF(struct pw_job_place);
    PW_EACH (const struct pw_location, location, locations)
        PW_APPEND(places, struct pw_job_place, module_row, offset,
                  pw_add_function_at(&code->function_index, location, segment->path),
                  location->file, location->line);
    return pw_add_places(&code->function_index, (const void *)places->data, places->len);
}

static void learn(struct pw_code *code, struct pw_rank_code *own, int32_t address)
{
    if (!g_hash_table_contains(own->place_rows, GINT_TO_POINTER(address)))
        g_hash_table_insert(own->place_rows, GINT_TO_POINTER(address),
                            GINT_TO_POINTER(add_places(code, own->rank, address) + 1));
}

const char *pw_mark_name(int32_t address)
{
    return address == PW_CUT_ADDRESS           ? PW_CUT_STACK
           : address == PW_NOT_UNWOUND_ADDRESS ? PW_NOT_UNWOUND
                                               : NULL;
}

struct pw_job_place *pw_places_at(const struct pw_code *code, const struct pw_rank_code *own,
                                  int32_t address, guint *count)
{
    const GArray *places = code->function_index.job->places;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(own->place_rows, GINT_TO_POINTER(address)));
    *count = number ? pw_count_places(places, number - 1) : 0;
    return number ? PW_ROW(struct pw_job_place, places, number - 1) : NULL;
}

static int function_at(const struct pw_code *code, const struct pw_rank_code *own, int32_t address)
{
    guint count;
    const struct pw_job_place *places = pw_places_at(code, own, address, &count);
    return places ? places[count - 1].function : -1;
}

static int by_phase_and_function(const void *left, const void *right)
{
    const struct pw_function_use *a = left, *b = right;
    return a->phase != b->phase ? a->phase - b->phase : a->function - b->function;
}

static void list_uses(const struct pw_code *code, struct pw_rank_code *own)
{
    g_autoptr(GArray) each = PW_ARRAY_OF(struct pw_function_use);
    PW_EACH (const struct pw_hit, hit, own->rank->stack_hits)
        PW_APPEND(each, struct pw_function_use, hit->phase, function_at(code, own, hit->address),
                  hit->samples);
    g_array_sort(each, by_phase_and_function);
    PW_EACH (const struct pw_function_use, use, each)
        if (own->uses->len > 0 && by_phase_and_function(use, use - 1) == 0)
            PW_ROW(struct pw_function_use, own->uses, own->uses->len - 1)->samples += use->samples;
        else
            g_array_append_vals(own->uses, use, 1);
    PW_EACH (struct pw_function_use, use, own->uses) {
        struct pw_phase_code *phase = &own->phases[use->phase];
        phase->uses = phase->uses ? phase->uses : use;
        phase->use_count++;
        phase->samples += use->samples;
    }
}

static struct pw_rank_code *create_rank(struct pw_code *code, const struct pw_rank *rank)
{
    struct pw_rank_code *own = g_new(struct pw_rank_code, 1);
    *own = (struct pw_rank_code){rank, g_hash_table_new(NULL, NULL),
                                 PW_ARRAY_OF(struct pw_function_use),
                                 g_new0(struct pw_phase_code, rank->phases->len + 1)};
    PW_EACH (const struct pw_hit, hit, rank->stack_hits)
        learn(code, own, hit->address);
    PW_EACH (const struct pw_hit, hit, rank->thread_hits)
        learn(code, own, hit->address);
    PW_EACH (const struct pw_hit, hit, rank->event_hits)
        learn(code, own, hit->address);
    PW_EACH (const struct pw_caller, caller, rank->callers)
        if (!pw_mark_name(caller->address))
            learn(code, own, caller->address);
    list_uses(code, own);
    return own;
}

static void destroy_rank(void *object)
{
    struct pw_rank_code *own = object;
    if (!own)
        return;
    g_hash_table_unref(own->place_rows);
    g_array_unref(own->uses);
    g_free(own->phases);
    g_free(own);
}

struct pw_code *pw_code_create(const struct pw_record *record, struct pw_symbols *symbols,
                               struct pw_job *node_job)
{
    bool is_sampled = false;
    PW_EACH_RANK (rank, record)
        is_sampled |= rank->sample_hz > 0;
    if (!symbols || !is_sampled)
        return NULL;
    struct pw_code *code = g_new(struct pw_code, 1);
    code->symbols = symbols;
    code->events = record->node.events;
    code->ranks = g_ptr_array_new_with_free_func(destroy_rank);
    g_ptr_array_set_size(code->ranks, (int)record->ranks->len);
    pw_function_index_init(&code->function_index, node_job);
    PW_EACH_RANK (rank, record)
        if (rank->sample_hz > 0)
            code->ranks->pdata[rank->rank_index] = create_rank(code, rank);
    return code;
}

void pw_code_destroy(struct pw_code *code)
{
    if (!code)
        return;
    pw_function_index_clear(&code->function_index);
    g_ptr_array_unref(code->ranks);
    g_free(code);
}

struct pw_rank_code *pw_code_of_rank(const struct pw_code *code, int rank_index)
{
    return code && rank_index >= 0 && rank_index < (int)code->ranks->len
               ? code->ranks->pdata[rank_index]
               : NULL;
}

struct pw_phase_code *pw_code_of_phase(const struct pw_code *code, int rank_index, int phase)
{
    const struct pw_rank_code *own = pw_code_of_rank(code, rank_index);
    return own && phase >= 0 ? &own->phases[phase] : NULL;
}

struct pw_function_use *pw_use_at(const struct pw_code *code, const struct pw_rank_code *own,
                                  int phase, int32_t address)
{
    if (!pw_is_row(own->rank->phases, phase) || own->phases[phase].use_count == 0)
        return NULL;
    struct pw_function_use key = {phase, function_at(code, own, address)};
    return bsearch(&key, own->phases[phase].uses, own->phases[phase].use_count, sizeof key,
                   by_phase_and_function);
}
