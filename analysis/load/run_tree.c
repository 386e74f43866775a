#include "analysis/load/run_tree.h"

#include "format/record/folder/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DEPTH = 64 };

struct listing {
    GPtrArray *files, *folders;
    bool is_claimed;
};

static bool may_be_folder(const struct dirent *entry, bool visits_links)
{
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
        return false;
    return entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN ||
           (entry->d_type == DT_LNK && visits_links);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void list_folder(DIR *folder, bool visits_links, struct listing *listing)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (pw_is_data_name(name))
            g_ptr_array_add(listing->files, g_strdup(name));
        else if (strcmp(name, PW_CLAIM_FILE) == 0)
            listing->is_claimed = true;
        else if (may_be_folder(entry, visits_links))
            g_ptr_array_add(listing->folders, g_strdup(name));
    }
    g_ptr_array_sort(listing->folders, by_name);
}

/* -1 if there is nothing to walk. Each step is taken from an open folder, so that nobody can put a
 * link in the way meanwhile. */
static int open_subfolder(int dir_fd, const char *name, const char *path,
                          const struct pw_tree_walk *walk, bool *is_link)
{
    struct stat status;
    if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    *is_link = S_ISLNK(status.st_mode) && walk->visits_links;
    if (!S_ISDIR(status.st_mode) && !*is_link)
        return -1;
    int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (*is_link ? 0 : O_NOFOLLOW));
    if (fd < 0 && !*is_link && errno != ENOENT)
        walk->skip(path, g_strerror(errno), walk->context);
    return fd;
}

/* Takes over fd. False if the walk is to end. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep */
static bool walk_folder(int fd, const char *path, int depth, bool is_link,
                        const struct pw_tree_walk *walk)
{
    DIR *folder = fdopendir(fd);
    if (!folder) {
        walk->skip(path, g_strerror(errno), walk->context);
        close(fd);
        return true;
    }
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    struct listing listing = {files, folders};
    list_folder(folder, walk->visits_links, &listing);
    bool goes_on = (files->len == 0 && !listing.is_claimed) ||
                   walk->visit(&(struct pw_found_run){path, fd, files}, walk->context);
    if (depth == MOST_DEPTH && folders->len > 0 && !is_link)
        walk->skip(path, "its subfolders lie more than 64 deep", walk->context);
    for (guint i = 0; goes_on && !is_link && depth < MOST_DEPTH && i < folders->len; i++) {
        g_autofree char *inner_path = g_build_filename(path, folders->pdata[i], NULL);
        bool is_inner_link = false;
        int inner_fd = open_subfolder(fd, folders->pdata[i], inner_path, walk, &is_inner_link);
        goes_on = inner_fd < 0 || walk_folder(inner_fd, inner_path, depth + 1, is_inner_link, walk);
    }
    closedir(folder);
    return goes_on;
}

int pw_walk_runs(const char *dir, const struct pw_tree_walk *walk, struct pw_error *error)
{
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return pw_fail(error, errno, "cannot open the folder %s", dir);
    walk_folder(fd, dir, 0, false, walk);
    return 0;
}
