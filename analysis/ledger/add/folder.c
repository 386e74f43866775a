#include "analysis/ledger/add/folder.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/rows.h"
#include "common/text/user_name.h"
#include "format/record/folder/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define NOBODY ((uid_t)-1)

static uint64_t stamp_of(const char *name, const struct stat *status)
{
    uint64_t hash = pw_hash_text(pw_hash_number((uint64_t)status->st_size), name);
    hash = pw_hash_number(hash ^ (uint64_t)pw_ns_of(status->st_mtim));
    return pw_hash_number(hash ^ status->st_uid);
}

/* job.h5 belongs to whoever merged last, so it decides only where no raw data is left. Root or a
 * colleague may have merged. But in a folder of that colleague's own, the raw data may be only a
 * hard link, put there to charge someone else. */
static int choose_owner(uid_t raw_owner, uid_t job_owner, uid_t folder_owner, uid_t *owner,
                        struct pw_error *error)
{
    *owner = raw_owner != NOBODY ? raw_owner : job_owner;
    if (job_owner != NOBODY && job_owner != 0 && job_owner != *owner && folder_owner != *owner)
        return pw_fail(error, 0, "its files belong to both %s and %s", pw_user_name(*owner),
                       pw_user_name(job_owner));
    return 0;
}

int pw_inspect_folder(const struct pw_found_run *run, struct pw_ledger_folder *folder,
                      struct pw_error *error)
{
    struct stat status;
    uid_t raw_owner = NOBODY, job_owner = NOBODY, owner;
    uint64_t stamp = 0;
    for (guint i = 0; i < run->files->len; i++) {
        const char *name = run->files->pdata[i];
        if (fstatat(run->dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT) /* as a spool is when its node finishes */
                continue;
            return pw_fail(error, errno, "cannot look at %s", name);
        }
        if (!S_ISREG(status.st_mode))
            return pw_fail(error, 0, "%s is %s", name,
                           S_ISLNK(status.st_mode) ? "a link, and links are not followed"
                                                   : "not a plain file");
        uid_t *kind_owner = strcmp(name, PW_JOB_FILE) == 0 ? &job_owner : &raw_owner;
        if (*kind_owner != NOBODY && *kind_owner != status.st_uid)
            return pw_fail(error, 0, "its files belong to both %s and %s",
                           pw_user_name(*kind_owner), pw_user_name(status.st_uid));
        *kind_owner = status.st_uid;
        stamp += stamp_of(name, &status);
    }
    if (raw_owner == NOBODY && job_owner == NOBODY)
        return pw_fail(error, 0, "it has no rank file, no spool and no " PW_JOB_FILE);
    if (fstatat(run->dir_fd, PW_CLAIM_FILE, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(status.st_mode))
        return pw_fail(error, 0, PW_CLAIM_FILE " is not a plain file");
    if (fstat(run->dir_fd, &status) < 0)
        return pw_fail(error, errno, "cannot look at it");
    if (choose_owner(raw_owner, job_owner, status.st_uid, &owner, error) < 0)
        return -1;
    /* The owner of the folder could put anything in the place of root's files. */
    *folder = (struct pw_ledger_folder){
        g_strdup(run->path),           status.st_dev, status.st_ino, owner,
        owner ? owner : status.st_uid, (int64_t)stamp};
    return 0;
}
