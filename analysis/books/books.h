/* books.h - builds a job from the records of its nodes, one node at a time. */
#ifndef PW_BOOKS_H
#define PW_BOOKS_H

#include "analysis/books/part.h"

struct pw_books;

/* model is PW_FITTED_MODEL or PW_CPU_TIME_MODEL. */
struct pw_books *pw_books_open(const char *model);

/* Borrowed until the books are closed. Without them, nodes that are added get no functions. */
void pw_books_use_symbols(struct pw_books *books, struct pw_symbols *symbols);

/* The same parts in the same order give the same job, to the last bit. */
void pw_books_add_part(struct pw_books *books, const struct pw_part *part);
void pw_books_add_node(struct pw_books *books, const struct pw_record *record);

/* The job is incomplete, for this reason. */
void pw_books_add_loss(struct pw_books *books, const char *text);

/* Frees the books. The caller owns the job. */
struct pw_job *pw_books_close(struct pw_books *books);

#endif
