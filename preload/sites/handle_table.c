#include "preload/sites/handle_table.h"

#include "common/hash.h"

/* Takes the lock. */
static struct pw_handle_entry **link_to(struct pw_handle_table *table, pw_word handle)
{
    struct pw_handle_entry **link = &table->buckets[pw_hash_number(handle) % PW_HANDLE_BUCKETS];
    pthread_mutex_lock(&table->lock);
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

void *pw_handle_find(struct pw_handle_table *table, pw_word handle)
{
    struct pw_handle_entry *entry = *link_to(table, handle);
    pthread_mutex_unlock(&table->lock);
    return entry;
}

void *pw_handle_take(struct pw_handle_table *table, pw_word handle)
{
    struct pw_handle_entry **link = link_to(table, handle), *entry = *link;
    if (entry)
        *link = entry->next;
    pthread_mutex_unlock(&table->lock);
    return entry;
}

void *pw_handle_add(struct pw_handle_table *table, struct pw_handle_entry *entry)
{
    struct pw_handle_entry **link = link_to(table, entry->handle);
    entry->next = NULL;
    entry = *link ? *link : (*link = entry);
    pthread_mutex_unlock(&table->lock);
    return entry;
}
