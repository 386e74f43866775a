#include "analysis/symbols/assembly/loops.h"

#include <stdlib.h>
#include <string.h>

struct block {
    const struct pw_instruction *first, *last;
    GArray *successors, *predecessors; /* int */

    /* Of a depth-first search: its number from 1, and the highest among its descendants. */
    int entered, left;
    guint followed; /* successors */

    int head, depth; /* of its innermost loop, and how many there are */
    int seen_for;    /* the head of the loop that it was last added to, plus 1 */
};

static int by_offset(const void *offset, const void *instruction)
{
    uint64_t a = *(const uint64_t *)offset,
             b = ((const struct pw_instruction *)instruction)->offset;
    return (a > b) - (a < b);
}

/* The index of the instruction that it leads to within the function, or -1. */
static int target_of(const GArray *instructions, const struct pw_instruction *from)
{
    const struct pw_instruction *all = (const void *)instructions->data;
    const struct pw_instruction *found =
        from->target && (from->flow == PW_BRANCHES || from->flow == PW_JUMPS)
            ? bsearch(&from->target, all, instructions->len, sizeof *all, by_offset)
            : NULL;
    return found ? (int)(found - all) : -1;
}

static void clear_block(void *object)
{
    g_array_unref(((struct block *)object)->successors);
    g_array_unref(((struct block *)object)->predecessors);
}

/* block_of gets each instruction's. */
static GArray *split_into_blocks(const GArray *instructions, int *block_of)
{
    const struct pw_instruction *all = (const void *)instructions->data;
    g_autofree bool *starts = g_new0(bool, instructions->len + 1);
    for (guint i = 0; i < instructions->len; i++) {
        starts[MAX(target_of(instructions, &all[i]), 0)] = true;
        starts[i + 1] |= all[i].flow != PW_GOES_ON && all[i].flow != PW_CALLS;
    }
    GArray *blocks = PW_ARRAY_OF(struct block);
    g_array_set_clear_func(blocks, clear_block);
    for (guint i = 0; i < instructions->len; i++) {
        if (i == 0 || starts[i])
            PW_APPEND(blocks, struct block, &all[i], NULL, PW_ARRAY_OF(int), PW_ARRAY_OF(int));
        block_of[i] = (int)blocks->len - 1;
        PW_ROW(struct block, blocks, block_of[i])->last = &all[i];
    }
    return blocks;
}

static void add_edge(struct block *blocks, int from, int to)
{
    g_array_append_val(blocks[from].successors, to);
    g_array_append_val(blocks[to].predecessors, from);
}

static bool is_padding(const struct block *block)
{
    for (const struct pw_instruction *at = block->first; at <= block->last; at++)
        if (!strstr(at->text, "nop"))
            return false;
    return true;
}

/* The cases of a switch are the blocks that nothing else leads to. They are given to the nearest
 * jump through a register before them. */
static void add_edges(struct block *blocks, int count, const GArray *instructions,
                      const int *block_of)
{
    for (int i = 0; i < count; i++) {
        const struct pw_instruction *last = blocks[i].last;
        int target = target_of(instructions, last);
        if (last->flow != PW_JUMPS && last->flow != PW_RETURNS && i + 1 < count)
            add_edge(blocks, i, i + 1);
        if (target >= 0)
            add_edge(blocks, i, block_of[target]);
    }
    for (int i = 0, dispatch = -1; i < count; i++) {
        if (dispatch >= 0 && blocks[i].predecessors->len == 0 && !is_padding(&blocks[i]))
            add_edge(blocks, dispatch, i);
        if (blocks[i].last->flow == PW_JUMPS && !blocks[i].last->target)
            dispatch = i;
    }
}

/* Appends the blocks that can be reached from the root and are new, in the order of their entry. */
static void search(struct block *blocks, int root, GArray *order)
{
    g_autoptr(GArray) path = PW_ARRAY_OF(int);
    for (int next = root; next >= 0 || path->len > 0;) {
        if (next >= 0 && !blocks[next].entered) {
            blocks[next].entered = (int)g_array_append_val(order, next)->len;
            g_array_append_val(path, next);
        }
        next = -1;
        if (path->len == 0)
            break;
        struct block *top = &blocks[*PW_ROW(int, path, path->len - 1)];
        if (top->followed < top->successors->len) {
            next = *PW_ROW(int, top->successors, top->followed++);
        } else {
            top->left = (int)order->len;
            g_array_set_size(path, path->len - 1);
        }
    }
}

/* A loop is the descendants of its head from which the head can be reached again. */
static void mark_loop(struct block *blocks, int head, GArray *pending)
{
    g_array_append_vals(pending, blocks[head].predecessors->data, blocks[head].predecessors->len);
    while (pending->len > 0) {
        struct block *block = &blocks[*PW_ROW(int, pending, pending->len - 1)];
        g_array_set_size(pending, pending->len - 1);
        if (block->seen_for == head + 1 || block->entered < blocks[head].entered ||
            block->entered > blocks[head].left)
            continue;
        block->seen_for = head + 1;
        block->head = head;
        block->depth++;
        g_array_append_vals(pending, block->predecessors->data, block->predecessors->len);
    }
}

void pw_find_loops(GArray *instructions)
{
    g_autofree int *block_of = g_new0(int, instructions->len + 1);
    g_autoptr(GArray) all = split_into_blocks(instructions, block_of);
    g_autoptr(GArray) order = PW_ARRAY_OF(int), pending = PW_ARRAY_OF(int);
    struct block *blocks = (void *)all->data;
    add_edges(blocks, (int)all->len, instructions, block_of);
    for (int i = 0; i < (int)all->len; i++)
        search(blocks, i, order);
    PW_EACH (const int, head, order) /* outer loops come first, and inner ones overwrite them */
        mark_loop(blocks, *head, pending);
    for (guint i = 0; i < instructions->len; i++) {
        const struct block *block = &blocks[block_of[i]];
        struct pw_instruction *instruction = PW_ROW(struct pw_instruction, instructions, i);
        instruction->block = block->first->offset;
        instruction->loop = block->depth > 0 ? blocks[block->head].first->offset : 0;
        instruction->depth = block->depth;
    }
}
