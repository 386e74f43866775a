/* listing.h - keeps the source of the largest functions, and of its instructions, in the job, so
 * that reports need no files.
 */
#pragma once

#include "analysis/symbols/function_index.h"
#include "analysis/symbols/symbols.h"

/* largest has the rows of the functions, by falling energy. This also sorts the job's lines, after
 * which the index cannot find them. With NULL for symbols, it does only that. */
void pw_list_source(struct pw_function_index *index, const struct pw_symbols *symbols,
                    const GArray *largest);
