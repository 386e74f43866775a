/* instructions.h - keeps the machine code that took the most energy in the job, so that reports
 * need no binaries. */
#pragma once

#include "analysis/symbols/function_index.h"
#include "analysis/symbols/symbols.h"

enum { PW_MOST_DISASSEMBLED = 40 }; /* functions of the binaries */

/* Once the job's places have their figures. With NULL for symbols, it does nothing. */
void pw_list_instructions(struct pw_function_index *index, struct pw_symbols *symbols);
