/* site_reader.h - adds what a page has gained in call sites, sizes and partners to its rank.
 *
 * The application can overwrite the page, so each index is checked. Callers hold the lock. */
#pragma once

#include "recorder/ranks/phase_index.h"

struct pw_site_reader;

/* Gives the row of the phase that a cell's time goes to now, or a negative number. */
typedef int pw_phase_finder(void *context, guint cell);

struct pw_site_reader *pw_site_reader_create(const struct pw_page *page, struct pw_rank *rank,
                                             pw_phase_finder *phase_of, void *context);
void pw_site_reader_destroy(struct pw_site_reader *reader);

/* A call in progress counts until now_ticks. What is gained while is_paused is dropped. */
void pw_site_reader_collect(struct pw_site_reader *reader, uint64_t now_ticks, bool is_paused);

/* The rank's row for a row of the page, or -1. */
int pw_site_reader_row(struct pw_site_reader *reader, uint32_t site);
int pw_site_reader_module(struct pw_site_reader *reader, uint32_t module);
