#include "config.h"

#include "preload/mpi/lifecycle.h"

#include "preload/loader/objects.h"
#include "preload/process.h"
#include "preload/sites/library.h"
#include "preload/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if HAVE_PMIX
#include <pmix.h>

#define PMIX_FUNCTION(library, name) ((__typeof__(&(name)))dlsym(library, #name))

/* The caller frees it. NULL unless PMIx has the key at hand: it must not ask other nodes. */
static pmix_value_t *get(void *library, const pmix_proc_t *process, const char *key,
                         pmix_data_type_t type)
{
    pmix_info_t local_only = {.key = PMIX_OPTIONAL, .value = {PMIX_BOOL, {.flag = true}}};
    pmix_key_t padded_key = {0};
    pmix_value_t *value = NULL;
    snprintf(padded_key, sizeof padded_key, "%s", key);
    if (PMIX_FUNCTION(library, PMIx_Get)(process, padded_key, &local_only, 1, &value) !=
        PMIX_SUCCESS)
        return NULL;
    if (value && value->type == type)
        return value;
    free(value);
    return NULL;
}

static void ask(void *library, pmix_proc_t process, struct pw_identity *identity)
{
    identity->from_pmix = true;
    identity->rank = (int32_t)process.rank;
    snprintf(identity->job, sizeof identity->job, "%s", process.nspace);

    pmix_value_t *value = get(library, &process, PMIX_HOSTNAME, PMIX_STRING);
    if (value && value->data.string) {
        snprintf(identity->node, sizeof identity->node, "%s", value->data.string);
        free(value->data.string);
    }
    free(value);

    process.rank = PMIX_RANK_WILDCARD;
    value = get(library, &process, PMIX_JOB_SIZE, PMIX_UINT32);
    identity->size = value ? (int32_t)value->data.uint32 : 0;
    free(value);
}

/* Only a PMIx that MPI has set up may be used: a first PMIx_Init or last PMIx_Finalize of ours
 * would tell the launcher that the rank has started or ended. */
static void ask_pmix(struct pw_identity *identity)
{
    pmix_proc_t process;
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD);
    if (library && PMIX_FUNCTION(library, PMIx_Initialized)() &&
        PMIX_FUNCTION(library, PMIx_Init)(&process, NULL, 0) == PMIX_SUCCESS) {
        ask(library, process, identity);
        PMIX_FUNCTION(library, PMIx_Finalize)(NULL, 0);
    }
    if (library)
        dlclose(library);
    dlerror();
}
#endif

/* The library that has the function, or else one with the C calls, which a Fortran layer lacks. */
static bool find_mpi(const void *function, struct pw_object *mpi)
{
    static const char name[] = "PMPI_Get_library_version";
    return (pw_object_at(function, mpi) >= 0 && pw_object_find(mpi, name)) ||
           pw_object_at(pw_find_symbol(name), mpi) >= 0;
}

static void ask_library_version(const struct pw_object *mpi, struct pw_identity *identity)
{
    static char text[8192 + 1]; /* the largest MPI_MAX_LIBRARY_VERSION_STRING */
    int length;
    int (*get_version)(char *, int *) = pw_object_find(mpi, "PMPI_Get_library_version");
    if (get_version && get_version(text, &length) == 0)
        snprintf(identity->mpi_library, sizeof identity->mpi_library, "%.*s",
                 (int)strcspn(text, "\n"), text);
}

bool pw_mpi_learn_library(const void *function)
{
    struct pw_object mpi;
    if (find_mpi(function, &mpi))
        pw_library_use(&mpi);
    return pw_library_holds(function);
}

static atomic_int open_count;
static atomic_bool started_before;

/* Else every 512th call would take a page fault, which costs as much as a hundred calls. */
static void start_trace(struct pw_thread *thread)
{
#ifdef MADV_POPULATE_WRITE
    char *start = (char *)pw_page->trace;
    madvise(start - (uintptr_t)start % (uintptr_t)getpagesize(), sizeof pw_page->trace,
            MADV_POPULATE_WRITE);
#endif
    thread->traces = true;
}

void pw_mpi_has_started(struct pw_thread *thread, const void *function)
{
    int saved = errno;
    open_count++;
    pw_page->stage = PW_IN_MPI;
    if (!atomic_exchange(&started_before, true)) {
        struct pw_identity identity = {0};
        struct pw_object mpi;
        if (find_mpi(function, &mpi)) {
            ask_library_version(&mpi, &identity);
            pw_library_use(&mpi);
            /* Hydra's -pmi-port and PALS give no size in their variables. */
            if (getenv("PMI_ID") || getenv("PALS_RANKID"))
                identity.size = pw_world_size();
        }
#if HAVE_PMIX
        /* An MPI that was started without a launcher makes up a PMIx job of its own. */
        if (getenv("PMIX_NAMESPACE"))
            ask_pmix(&identity);
#endif
        pw_process_send(PW_IDENTITY, &identity.header, sizeof identity);
        start_trace(thread);
    }
    errno = saved;
}

void pw_mpi_has_ended(void)
{
    if (--open_count == 0) {
        struct pw_header message;
        pw_page->stage = PW_AFTER_MPI;
        pw_process_send(PW_FINALIZED, &message, sizeof message);
    }
}
