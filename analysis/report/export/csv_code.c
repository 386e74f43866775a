/* The CSV tables of sampled code, and GPU kernels. */
#include "analysis/figures/code/function_view.h"
#include "analysis/figures/code/modules.h"
#include "analysis/figures/figures.h"
#include "analysis/figures/kernels.h"
#include "analysis/report/export/csv_view.h"
#include "analysis/symbols/function_totals.h"

static void write_function(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_function *function = row;
    TEXT("function", function->name);
    TEXT("module", function->module);
    TEXT("file", function->file);
    COUNT("line", pw_if_positive(function->line));
    pw_add_energy_cells(table, function->seconds, function->joules, function->joules_error);
    NUMBER("total_joules", function->total_joules);
    pw_end_table_row(table, function->joules);
}

static void write_line(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_line *line = row;
    const GArray *functions = table->job->functions;
    TEXT("file", line->file);
    COUNT("line", pw_if_positive(line->line));
    TEXT("function", table->csv.has_names
                         ? PW_ROW(struct pw_job_function, functions, line->function)->name
                         : "");
    NUMBER("seconds", line->seconds);
    NUMBER("joules", line->joules);
    pw_end_table_row(table, line->joules);
}

static void write_thread(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_thread *thread = row;
    COUNT("rank", thread->rank);
    COUNT("tid", thread->tid);
    TEXT("name", thread->name);
    NUMBER("seconds", thread->seconds);
    NUMBER("joules", thread->joules);
    NUMBER("work_seconds", pw_work_seconds(thread));
    NUMBER("mpi_seconds", thread->mpi_seconds);
    NUMBER("mpi_joules", thread->mpi_joules);
    NUMBER("spin_seconds", thread->spin_seconds);
    NUMBER("spin_joules", thread->spin_joules);
    pw_end_table_row(table, thread->joules);
}

static void write_module(struct pw_csv_table *table, const void *row)
{
    const struct pw_module_row *module = row;
    TEXT("module", module->name);
    TEXT("file", module->path);
    TEXT("detail", module->names);
    pw_add_energy_cells(table, module->seconds, module->joules, module->joules_error);
    NUMBER("total_joules", module->total_joules);
    pw_end_table_row(table, module->joules);
}

static const struct pw_job_function *function_at(const struct pw_csv_table *table, int row)
{
    static const struct pw_job_function none = {"", ""};
    return table->csv.has_names ? PW_ROW(struct pw_job_function, table->job->functions, row)
                                : &none;
}

static void write_instruction(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_instruction *instruction = row;
    const struct pw_function_view *wanted = table->request->function;
    if (table->csv.has_names && wanted && !pw_belongs_to(instruction, wanted->row))
        return;
    TEXT("module", function_at(table, instruction->function)->module);
    COUNT("offset", (double)instruction->offset);
    TEXT("text", instruction->text);
    TEXT("function", function_at(table, instruction->function)->name);
    TEXT("outer_function", function_at(table, instruction->outer_function)->name);
    TEXT("file", instruction->file);
    COUNT("line", pw_if_positive(instruction->line));
    TEXT("arithmetic", pw_arithmetic_name(instruction->arithmetic));
    COUNT("vector_bits", pw_if_positive(instruction->bits));
    COUNT("loop", instruction->depth > 0 ? (double)instruction->loop : NAN);
    COUNT("depth", instruction->depth);
    for (int level = 0; *table->job->precise_kind && level < PW_LOAD_LEVELS; level++)
        COUNT(pw_intern_printf("loads_%s", pw_load_level_names[level]),
              (double)instruction->loads[level]);
    NUMBER("seconds", instruction->seconds);
    NUMBER("joules", instruction->joules);
    pw_end_table_row(table, instruction->joules);
}

static void write_kernel(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_kernel *kernel = row;
    TEXT("name", kernel->name);
    TEXT("kind", kernel->kind);
    COUNT("launches", (double)kernel->launches);
    pw_add_energy_cells(table, kernel->seconds, kernel->joules, kernel->joules_error);
    FLAG("separated", pw_kernel_is_separated(kernel));
    pw_end_table_row(table, kernel->joules);
}

static void write_launch(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_kernel_share *share = row;
    const GArray *kernels = table->job->kernels;
    COUNT("rank", share->rank);
    pw_add_region_cells(table, share->region);
    TEXT("name",
         table->csv.has_names ? PW_ROW(struct pw_job_kernel, kernels, share->kernel)->name : "");
    COUNT("launches", (double)share->launches);
    pw_add_energy_cells(table, share->seconds, share->joules, share->joules_error);
    pw_end_table_row(table, share->joules);
}

static GArray *used_functions(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_functions_by_energy(job);
    return pw_copy_rows(job->functions, order, G_MAXUINT);
}

static GArray *used_kernels(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_kernels_by_energy(job->kernels);
    return pw_copy_rows(job->kernels, order, G_MAXUINT);
}

static GArray *used_lines(const struct pw_job *job)
{
    GArray *lines = PW_ARRAY_OF(struct pw_job_line);
    PW_EACH (const struct pw_job_line, line, job->lines)
        if (line->seconds > 0 || line->joules > 0)
            g_array_append_vals(lines, line, 1);
    pw_sort_falling(lines, PW_JOULES_OF(pw_job_line));
    return lines;
}

const struct pw_csv_view pw_module_csv = {"module", write_module, pw_module_rows};
const struct pw_csv_view pw_function_csv = {"function", write_function, used_functions};
const struct pw_csv_view pw_line_csv = {"line", write_line, used_lines};
const struct pw_csv_view pw_instruction_csv = {"instruction", write_instruction,
                                               .offset = offsetof(struct pw_job, instructions)};
const struct pw_csv_view pw_thread_csv = {"thread", write_thread,
                                          .offset = offsetof(struct pw_job, threads)};
const struct pw_csv_view pw_kernel_csv = {"kernel", write_kernel, used_kernels};
const struct pw_csv_view pw_launch_csv = {
    "launch", write_launch, .offset = offsetof(struct pw_job, rank_kernels), .table = "launches"};
