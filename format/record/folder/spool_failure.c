#include "format/record/folder/spool_failure.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

/* The last stands for every other error too. */
static const struct failure {
    int errnum;
    const char *suffix, *text;
} failures[] = {
    {ENOSPC, ".disk-full", "the disk was full (No space left on device)"},
    {EDQUOT, ".over-quota", "the disk quota was exceeded"},
    {EFBIG, ".too-large", "the file size limit of ulimit -f was reached (File too large)"},
    {EIO, ".write-error", "the file system reported an error"},
};

static char *note_path(const char *spool_path, int errnum)
{
    size_t at = 0;
    while (at + 1 < G_N_ELEMENTS(failures) && failures[at].errnum != errnum)
        at++;
    return g_strconcat(spool_path, failures[at].suffix, NULL);
}

void pw_spool_note_failure(const char *spool_path, int old_errnum, int errnum)
{
    g_autofree char *old_path = note_path(spool_path, old_errnum);
    g_autofree char *path = note_path(spool_path, errnum);
    if (old_errnum && old_errnum != errnum)
        unlink(old_path);
    int fd = errnum ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd >= 0)
        close(fd);
}

const char *pw_spool_failure(const char *spool_path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        g_autofree char *path = note_path(spool_path, failures[i].errnum);
        if (access(path, F_OK) == 0)
            return failures[i].text;
    }
    return NULL;
}
