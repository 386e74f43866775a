/* Command lines, launchers' variables, and the text of /proc. */
#include "analysis/figures/wording.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/process.h"
#include "sensors/topology/idle.h"
#include "tests/support/unit.h"
#include "wrapper/launch.h"
#include "wrapper/options.h"
#include "wrapper/preloading.h"
#include "wrapper/program.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <unistd.h>

static void set_environment(const char *assignments)
{
    g_auto(GStrv) words = g_strsplit(assignments, ";", 0);
    clearenv();
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "=", 2);
        g_setenv(parts[0], parts[1], TRUE);
    }
}

static struct pw_launch launch_in(const char *assignments)
{
    struct pw_launch launch;
    set_environment(assignments);
    pw_detect_launch(&launch);
    return launch;
}

#define STEP "SLURM_JOB_ID=7;SLURM_STEP_ID=2;SLURM_PROCID=4;SLURM_STEP_NUM_TASKS=7;SLURM_LOCALID=0"

TEST(mpirun_inside_an_allocation_wins_over_slurm)
{
    struct pw_launch launch =
        launch_in(STEP ";OMPI_COMM_WORLD_RANK=3;OMPI_COMM_WORLD_SIZE=8;PMIX_NAMESPACE=a/b@1");
    assert_int_equal(launch.rank, 3);
    assert_int_equal(launch.size, 8);
    assert_string_equal(launch.id, "7.mpirun-a-b-1");
}

TEST(ranks_started_through_ssh_agree_on_the_id_without_slurms_variables)
{
    assert_string_equal(
        launch_in(STEP ";OMPI_COMM_WORLD_RANK=0;PMIX_NAMESPACE=5;OMPI_MCA_plm=rsh").id, "5");
    assert_string_equal(launch_in("OMPI_COMM_WORLD_RANK=1;PMIX_NAMESPACE=5").id, "5");
}

TEST(array_tasks_and_components_are_named_as_sacct_names_them)
{
#define COMPONENTS ";SLURM_JOB_NODELIST_HET_GROUP_0=n1;SLURM_JOB_NODELIST_HET_GROUP_1=n2"
    assert_string_equal(launch_in(STEP ";SLURM_ARRAY_JOB_ID=5;SLURM_ARRAY_TASK_ID=3").id, "5_3.2");
    assert_string_equal(launch_in(STEP COMPONENTS ";SLURM_JOB_NODELIST=n2").id, "7+1.2");
    assert_string_equal(launch_in(STEP COMPONENTS ";SLURM_JOB_NODELIST=n[1-2]").id, "7.2");
    assert_true(launch_in(STEP).key != launch_in(STEP ";SLURM_JOB_ID=8").key);
    assert_true(launch_in(STEP).key != launch_in(STEP ";SLURM_RESTART_COUNT=1").key);
}

TEST(random_links_survive_their_text_and_automatic_ones_keep_their_length)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 500; trial++) {
        char text[PW_LINK_SIZE];
        struct pw_link link = {.rank_pid = g_rand_int_range(random, 0, G_MAXINT32),
                               .flags = g_rand_int_range(random, 0, 64),
                               .key = pw_hash_number((uint64_t)trial)};
        memset(link.socket, 's', (size_t)g_rand_int_range(random, 0, PW_SOCKET_NAME_SIZE));
        pw_link_format(&link, text);
        struct pw_link parsed = pw_link_parse(text);
        assert_memory_equal(&parsed, &link, sizeof link);
        assert_int_equal(strlen(text) == PW_LINK_SIZE - 1, !!(link.flags & PW_LINK_AUTOMATIC));
    }
}

TEST(one_interposer_is_preloaded_and_other_tools_stay)
{
    const char *list = "a.so /site/libpwrwrap-preload.so::b.so";
    g_autofree char *with = pw_preload_list(list, "/own/libpwrwrap-preload.so");
    g_autofree char *without = pw_preload_list(list, NULL), *none = pw_preload_list(NULL, NULL);
    assert_string_equal(with, "/own/libpwrwrap-preload.so:a.so:b.so");
    assert_string_equal(without, "a.so:b.so");
    assert_string_equal(none, "");
}

TEST(srun_is_named_by_job_step_and_restart)
{
    struct pw_launch launch =
        launch_in(STEP ";PMI_RANK=4;PMIX_RANK=4;SLURM_RESTART_COUNT=1;SLURM_NODEID=3;"
                       "SLURM_STEP_TASKS_PER_NODE=2(x3),1;SLURMD_NODENAME=n4");
    assert_string_equal(launch.id, "7.2.r1");
    assert_string_equal(launch.node, "n4");
    assert_int_equal(launch.local_size, 1);
}

TEST(a_batch_script_is_no_launch)
{
    assert_string_equal(launch_in("SLURM_JOB_ID=7;SLURM_PROCID=0").launcher, PW_NO_LAUNCHER);
    assert_string_equal(launch_in(STEP ";SLURM_STEP_ID=4294967290").launcher, PW_NO_LAUNCHER);
}

TEST(hydras_port_comes_before_the_rank_that_srun_gave_its_proxy)
{
    struct pw_launch launch =
        launch_in("PMI_RANK=1;PMI_SIZE=2;PMI_PORT=n2:1;PMI_ID=7;MPI_LOCALRANKID=3");
    assert_int_equal(launch.rank, 7);
    assert_int_equal(launch.size, 0);
}

TEST(pals_and_flux_are_known)
{
    assert_int_equal(launch_in(STEP ";PALS_RANKID=9;PALS_APID=x").rank, 9);
    assert_string_equal(launch_in("FLUX_TASK_RANK=1;FLUX_JOB_ID=\u0192Ab").id, "--Ab");
    assert_string_equal(launch_in("PALS_RANKID=1;FLUX_TASK_RANK=1").launcher, "flux");
    assert_string_equal(launch_in(STEP ";PALS_RANKID=4;PALS_APID=x").launcher, PW_SRUN);
    /* PALS's own mpiexec inside a step, whose number one of its ranks happens to have. */
    assert_string_equal(
        launch_in(STEP ";SLURM_STEP_NUM_TASKS=5;PALS_RANKID=4;PMI_SIZE=64").launcher, "pals");
}

TEST(random_slurm_task_lists_give_each_node_its_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(GString) list = g_string_new(NULL);
        int expected[40], nodes = 0;
        for (int part = g_rand_int_range(random, 1, 8); part > 0; part--) {
            int tasks = g_rand_int_range(random, 1, 300), repeats = g_rand_int_range(random, 1, 5);
            g_string_append_printf(list, repeats > 1 ? "%s%d(x%d)" : "%s%d", nodes ? "," : "",
                                   tasks, repeats);
            while (repeats-- > 0)
                expected[nodes++] = tasks;
        }
        for (int node = 0; node <= nodes; node++)
            assert_int_equal(pw_slurm_tasks_on_node(list->str, node),
                             node < nodes ? expected[node] : 0);
    }
}

static struct pw_command_line line;
static struct pw_error error;

#define PARSE(...)                                                     \
    pw_parse_command_line(G_N_ELEMENTS(((char *[]){"", __VA_ARGS__})), \
                          (char *[]){"pwrwrap", __VA_ARGS__, NULL}, &line, &error)

TEST(a_flag_overrides_its_variable_and_the_programs_flags_are_its_own)
{
    set_environment("PWRWRAP_INTERVAL=50;PWRWRAP_QUIET= Yes\r;PWRWRAP_OUTPUT=a");
    assert_int_equal(PARSE("--interval=2.5 ms", "app", "-o", "b"), 0);
    assert_near(line.options.interval_ms, 2.5, 0);
    assert_true(line.options.quiet);
    assert_string_equal(line.options.output, "a");
}

TEST(a_variable_holds_several_tags_and_values_keep_their_commas)
{
    set_environment("PWRWRAP_TAG=grid=4,4, size=big\r");
    assert_int_equal(PARSE("--tag", "x=1,y=2", "app"), 0);
    assert_memory_equal(line.options.tags, "grid=4,4\0size=big\0x=1,y=2\0", 27);
}

TEST(a_bad_value_is_named_with_its_cause)
{
    set_environment("");
    assert_int_equal(PARSE("--watts-per-cpu", "2,5", "app"), -1);
    assert_contains(error.text, "--watts-per-cpu: '2,5'");
    assert_contains(error.text, "with a point");
    assert_int_equal(PARSE("--interval", "nan", "app"), -1);
    assert_int_equal(PARSE("-output", "dir", "app"), -1);
    assert_int_equal(PARSE("--tag", "\033[2J", "app"), -1);
    assert_contains(error.text, "'?[2J' is not KEY=VALUE");
    set_environment("PWRWRAP_START_PAUSED=maybe");
    assert_int_equal(PARSE("app"), -1);
    assert_contains(error.text, "PWRWRAP_START_PAUSED");
}

TEST(random_commands_survive_quoting)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 500; trial++) {
        char text[3][8] = {{0}}, *words[] = {text[0], text[1], text[2], NULL}, command[256];
        for (int word = 0; word < 3; word++)
            for (int i = g_rand_int_range(random, 0, 8); i-- > 0;)
                text[word][i] = "a'\" \\$#;*\n"[g_rand_int_range(random, 0, 10)];
        pw_quote_command(words, command, sizeof command);
        g_auto(GStrv) parsed = NULL;
        assert_true(g_shell_parse_argv(command, NULL, &parsed, NULL));
        assert_int_equal(g_strv_length(parsed), 3);
        for (int word = 0; word < 3; word++)
            assert_string_equal(parsed[word], words[word]);
    }
}

TEST(only_a_plain_number_is_a_reading)
{
    const char *bad[] = {"",
                         "\n",
                         "-1",
                         "1.5",
                         "0x10",
                         "12 J",
                         "99999999999999999999",
                         "+1",
                         "1 2",
                         "18446744073709551616"};
    uint64_t value = 0;
    assert_int_equal(pw_parse_u64(" 0262143328850\r\n", &value), 0);
    assert_int_equal(value, 262143328850);
    assert_int_equal(pw_parse_u64("18446744073709551615", &value), 0);
    assert_int_equal(value, UINT64_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_int_equal(pw_parse_u64(bad[i], &value), -1);
}

TEST(a_program_name_with_brackets_does_not_shift_the_fields)
{
    assert_string_equal(pw_stat_field("12 (a) S 1) R 77 x", PW_STAT_PARENT), "77 x");
    assert_string_equal(pw_stat_field("12 (a) R", PW_STAT_PROCESSOR), "");
}

TEST(idle_time_skips_offline_and_frozen_cpus)
{
    const char *texts[] = {"cpu  0\ncpu0 5 0 5 100 1 0 0 0\ncpu2 9 0 9 9 0 0 0 0\nintr 1\n",
                           "cpu  0\ncpu0 9 0 5 125 6 0 0 0\ncpu2 9 0 9 9 0 0 0 0\nintr 1\n"};
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    pw_write_all(fd, texts[0], strlen(texts[0]));
    struct pw_idle *idle = pw_idle_create(path, 3);
    assert_true(pwrite(fd, texts[1], strlen(texts[1]), 0) > 0);
    pw_idle_read(idle);
    double seconds;
    assert_false(pw_idle_seconds(idle, 1, 0.3, &seconds) ||
                 pw_idle_seconds(idle, 2, 0.3, &seconds));
    assert_true(pw_idle_seconds(idle, 0, 0.3, &seconds));
    assert_near(seconds, 30.0 / (double)sysconf(_SC_CLK_TCK), 1e-12);
    pw_idle_destroy(idle);
    close(fd);
    g_unlink(path);
}

TEST(quantities_have_three_digits_and_names_fit_their_column)
{
    assert_string_equal(pw_si(999.6, "J"), "1.00 kJ");
    assert_string_equal(pw_si(0.01234, "W"), "12.3 mW");
    assert_string_equal(pw_si(0, "J"), "0 J");
    assert_string_equal(pw_fitted("L\u00f6ser\033", 8), "L\u00f6ser?  ");
    assert_string_equal(pw_fitted("outer > inner", 8), "...inner");
}

MAIN(CASE(mpirun_inside_an_allocation_wins_over_slurm), CASE(srun_is_named_by_job_step_and_restart),
     CASE(ranks_started_through_ssh_agree_on_the_id_without_slurms_variables),
     CASE(array_tasks_and_components_are_named_as_sacct_names_them),
     CASE(random_links_survive_their_text_and_automatic_ones_keep_their_length),
     CASE(one_interposer_is_preloaded_and_other_tools_stay), CASE(a_batch_script_is_no_launch),
     CASE(hydras_port_comes_before_the_rank_that_srun_gave_its_proxy),
     CASE(pals_and_flux_are_known), CASE(random_slurm_task_lists_give_each_node_its_count),
     CASE(a_flag_overrides_its_variable_and_the_programs_flags_are_its_own),
     CASE(a_variable_holds_several_tags_and_values_keep_their_commas),
     CASE(a_bad_value_is_named_with_its_cause), CASE(random_commands_survive_quoting),
     CASE(only_a_plain_number_is_a_reading),
     CASE(a_program_name_with_brackets_does_not_shift_the_fields),
     CASE(idle_time_skips_offline_and_frozen_cpus),
     CASE(quantities_have_three_digits_and_names_fit_their_column))
