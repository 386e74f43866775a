#include "preload/sites/requests.h"

#include <stdlib.h>

static struct pw_handle_table persistents;

void pw_persistent_forget(pw_word request)
{
    struct pw_persistent *persistent = pw_handle_take(&persistents, request);
    if (persistent)
        free(persistent->flows);
    free(persistent);
}

struct pw_persistent *pw_persistent_create(pw_word request)
{
    pw_persistent_forget(request);
    struct pw_persistent *persistent = malloc(sizeof *persistent);
    if (!persistent) {
        pw_note_fault(PW_FAULT_NO_BYTES, NULL);
        return NULL;
    }
    *persistent = (struct pw_persistent){{request}, {PW_NOBODY, PW_NOBODY}};
    if (pw_handle_add(&persistents, &persistent->entry) == persistent)
        return persistent;
    free(persistent);
    return NULL;
}

void pw_persistent_add_flow(struct pw_persistent *persistent, struct pw_flow flow)
{
    size_t count = persistent->flow_count;
    struct pw_flow *flows = persistent->flows;
    if ((count & (count - 1)) == 0) /* its room doubles */
        flows = realloc(flows, (count ? 2 * count : 1) * sizeof *flows);
    if (!flows)
        return;
    persistent->flows = flows;
    flows[persistent->flow_count++] = flow;
}

void pw_requests_will_start(struct pw_thread_sites *sites, int count, pw_word array)
{
    size_t wanted = array && count > 0 ? (size_t)count : 0;
    if (wanted > sites->starting_room) {
        free(sites->starting);
        sites->starting = malloc(wanted * sizeof(void *));
        sites->starting_room = sites->starting ? wanted : 0;
    }
    sites->starting_count = sites->starting ? wanted : 0;
    for (size_t i = 0; i < sites->starting_count; i++)
        sites->starting[i] = pw_handle_find(&persistents, pw_handle_at(array, i));
}

/* Whatever the table has under the new handle is another request that has just given it up, and
 * will follow its own. */
static PW_COLD void follow_handle(struct pw_persistent *request, pw_word handle)
{
    if (pw_handle_find(&persistents, request->entry.handle) == request)
        pw_handle_take(&persistents, request->entry.handle);
    pw_handle_take(&persistents, handle);
    request->entry.handle = handle;
    pw_handle_add(&persistents, &request->entry);
}

void pw_requests_have_started(struct pw_thread *thread, pw_word array, pw_word own_array)
{
    struct pw_thread_sites *sites = thread->sites;
    struct pw_call_site *site = thread->site;
    for (size_t i = 0; i < sites->starting_count; i++) {
        struct pw_persistent *request = sites->starting[i];
        if (!request) { /* made by a call that is not wrapped */
            pw_note_fault(PW_FAULT_NO_BYTES, NULL);
            continue;
        }
        if (request->entry.handle != pw_handle_at(array, i))
            follow_handle(request, pw_handle_at(array, i));
        pw_note_request(sites, own_array + i * pw_request_size(site), request->peers);
        if (request->has_volume)
            pw_tally_volume(sites, site, request->volume);
        for (size_t at = 0; at < request->flow_count; at++)
            pw_tally_flow(sites, site, request->flows[at]);
    }
}
