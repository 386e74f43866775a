#include "analysis/merge/capacity.h"
#include "analysis/merge/local_queue.h"

#include "tests/support/unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TASKS = 100, RESULT_BYTES = 1 << 20 }; /* more than a socket holds */

struct tally {
    pid_t leader;
    int fatal_task, collected, by_children;
};

static GByteArray *perform(const GByteArray *task, void *context)
{
    const struct tally *tally = context;
    bool is_child = getpid() != tally->leader;
    if (is_child && task->data[0] == tally->fatal_task)
        raise(SIGKILL);
    GByteArray *result = g_byte_array_set_size(g_byte_array_new(), RESULT_BYTES);
    memset(result->data, task->data[0], RESULT_BYTES);
    result->data[0] = is_child;
    return result;
}

static void collect(const GByteArray *result, void *context)
{
    struct tally *tally = context;
    assert_int_equal(result->len, RESULT_BYTES);
    assert_int_equal(result->data[RESULT_BYTES - 1], tally->collected++);
    tally->by_children += result->data[0];
}

static int tasks_done_by_children(int process_count, int fatal_task)
{
    struct tally tally = {getpid(), fatal_task};
    g_autoptr(GPtrArray) tasks = pw_messages_create();
    for (int i = 0; i < TASKS; i++)
        g_ptr_array_add(tasks, g_byte_array_append(g_byte_array_new(), &(guint8){(guint8)i}, 1));
    pw_work_locally(process_count, tasks, &(struct pw_work){"Testing", perform, collect, &tally});
    assert_int_equal(tally.collected, TASKS);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    return tally.by_children;
}

TEST(processes_share_the_tasks_and_the_results_come_in_order)
{
    assert_int_equal(tasks_done_by_children(1, -1), 0);
    assert_int_equal(tasks_done_by_children(4, -1), 75);
}

/* It has answered one round of 8 by then. */
TEST(the_tasks_of_a_killed_process_are_done_by_the_first)
{
    assert_int_equal(tasks_done_by_children(2, 21), 8);
}

/* `files` has a path and a text for each, and ends with NULL. */
static struct pw_capacity capacity_with(const char *const *files)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    for (const char *const *file = files; *file; file += 2) {
        g_autofree char *path = g_build_filename(root, file[0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        assert_true(g_file_set_contents(path, file[1], -1, NULL));
    }
    int root_fd = open(root, O_RDONLY | O_DIRECTORY);
    struct pw_capacity capacity = pw_capacity_of(root_fd, 64);
    close(root_fd);
    for (const char *const *file = files; *file; file += 2) {
        g_autofree char *path = g_build_filename(root, file[0], NULL);
        while (strlen(path) > strlen(root) && g_remove(path) == 0)
            *strrchr(path, '/') = '\0';
    }
    g_rmdir(root);
    return capacity;
}

#define CAPACITY_WITH(...) capacity_with((const char *[]){__VA_ARGS__, NULL})
#define TOP "sys/fs/cgroup/"

TEST(without_limits_it_has_its_cpus_and_the_available_memory)
{
    struct pw_capacity capacity = CAPACITY_WITH(
        "proc/meminfo", "MemFree: 1 kB\nMemAvailable:   2000 kB\n", "proc/self/cgroup", "0::/a\n",
        TOP "a/cpu.max", "max 100000\n", TOP "a/memory.max", "max\n");
    assert_int_equal(capacity.cpus, 64);
    assert_int_equal(capacity.memory_bytes, 2048000);
}

TEST(a_users_limits_hold_for_each_login_and_cached_files_do_not_count)
{
    struct pw_capacity capacity = CAPACITY_WITH(
        "proc/self/cgroup", "0::/user.slice/user-7.slice/session-1.scope\n",
        TOP "user.slice/cpu.max", "3200000 100000\n", TOP "user.slice/user-7.slice/cpu.max",
        "250000 100000\n", TOP "user.slice/user-7.slice/memory.high", "9000\n",
        TOP "user.slice/user-7.slice/memory.stat", "anon 1000\nfile 8000\nanon_thp 0\n");
    assert_int_equal(capacity.cpus, 3);
    assert_int_equal(capacity.memory_bytes, 8000);
}

TEST(version_1_is_read_too_even_where_a_container_sees_its_cgroup_as_the_top)
{
    struct pw_capacity capacity = CAPACITY_WITH(
        "proc/self/cgroup", "5:memory:/job\n3:cpu,cpuacct:/docker/1f\n",
        TOP "cpu,cpuacct/cpu.cfs_quota_us", "50000\n", TOP "cpu,cpuacct/cpu.cfs_period_us",
        "100000\n", TOP "memory/job/memory.limit_in_bytes", "500\n", TOP "memory/job/memory.stat",
        "rss 1\ntotal_rss 700\n");
    assert_int_equal(capacity.cpus, 1);
    assert_int_equal(capacity.memory_bytes, 0);
}

MAIN(CASE(processes_share_the_tasks_and_the_results_come_in_order),
     CASE(the_tasks_of_a_killed_process_are_done_by_the_first),
     CASE(without_limits_it_has_its_cpus_and_the_available_memory),
     CASE(a_users_limits_hold_for_each_login_and_cached_files_do_not_count),
     CASE(version_1_is_read_too_even_where_a_container_sees_its_cgroup_as_the_top))
