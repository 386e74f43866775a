/* posting.h - shares the energy of each phase among its functions, lines, stacks and threads.
 *
 * With NULL for code, these do nothing. */
#ifndef PW_POSTING_H
#define PW_POSTING_H

#include "analysis/books/accounts.h"
#include "analysis/source/code.h"

/* Once for each socket. */
void pw_post_code_time(struct pw_code *code, const struct pw_usage *usage);

/* For each split of a socket's energy. */
void pw_post_functions(struct pw_code *code, const struct pw_split *split);

/* Fills the part's tables, once its ranks' phases have all their energy. rows is by member. */
void pw_book_functions(struct pw_code *code, const struct pw_rank_rows *rows);

#endif
