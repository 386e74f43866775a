#include "common/text/user_name.h"

#include "common/rows.h"

#include <pwd.h>

/* A lookup may go to a directory server, so each is made once. */
const char *pw_user_name(uid_t uid)
{
    static GHashTable *names;
    names = names ? names : g_hash_table_new(NULL, NULL);
    const char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));
    if (!name) {
        const struct passwd *entry = getpwuid(uid);
        name = entry ? pw_valid_text(entry->pw_name) : pw_intern_printf("%u", (unsigned)uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), (void *)name);
    }
    return name;
}
