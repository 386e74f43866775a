/* handle_table.h - what is known of MPI objects, by their handles, for all threads.
 *
 * Its lock is never held during a call into MPI, whose callbacks may come back here. */
#pragma once

#include "preload/sites/library.h"

#include <pthread.h>

enum { PW_HANDLE_BUCKETS = 2048 };

/* The first member of what a table holds. */
struct pw_handle_entry {
    pw_word handle;
    struct pw_handle_entry *next;
};

/* Starts as zero, which is an unlocked mutex in glibc and musl. */
struct pw_handle_table {
    pthread_mutex_t lock;
    struct pw_handle_entry *buckets[PW_HANDLE_BUCKETS];
};

/* These return NULL if there is none. What is taken is the caller's. */
void *pw_handle_find(struct pw_handle_table *table, pw_word handle);
void *pw_handle_take(struct pw_handle_table *table, pw_word handle);

/* Returns the entry that the table then has: an earlier one, if another thread was quicker. */
void *pw_handle_add(struct pw_handle_table *table, struct pw_handle_entry *entry);
