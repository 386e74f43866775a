/* loops.h - finds the basic blocks and loops of a function, from its branches.
 *
 * A backward branch alone makes no loop: compilers put rare paths at the end, and jump back. */
#pragma once

#include "analysis/symbols/assembly/machine_code.h"

/* Sets the block, loop and depth of each struct pw_instruction. The first is the entry. */
void pw_find_loops(GArray *instructions);
