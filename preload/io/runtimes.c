/* Wrappers of the I/O statements of gfortran and of libstdc++'s streams, which note the program's
 * line. No name is exported: the references of what is loaded at the start are bound to them. */
#include "preload/io/accounting.h"
#include "preload/loader/objects.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

struct wrapped {
    const char *symbol;
    void *wrapper, **next;
};

struct runtime {
    const struct wrapped *functions;
    size_t count;
    bool may_compare_addresses; /* as a program may do with std::endl */
    struct pw_io_code *code;
};

#define ROW(id, symbol, ...) {symbol, (void *)id, (void **)&next_##id},

/* gfortran's statements. One that moves data is a call to begin, one for each item, and one to end.
 * All get the statement's parameters, which start with their flags. */

enum { HAS_INTERNAL_UNIT = 1 << 14 };

static struct pw_io_code fortran_code;

static bool is_on_a_string(const void *parameters)
{
    return *(const int32_t *)parameters & HAS_INTERNAL_UNIT;
}

#define STATEMENT(id, symbol, name, begins, ends)                                      \
    static void (*next_##id)(void *);                                                  \
    static void id(void *parameters)                                                   \
    {                                                                                  \
        if (begins)                                                                    \
            pw_io_begin_statement(parameters, name, __builtin_return_address(0), true, \
                                  &fortran_code);                                      \
        next_##id(parameters);                                                         \
        if (ends)                                                                      \
            pw_io_end_statement(parameters);                                           \
    }

/* clang-format off */
#define FORTRAN_STATEMENTS(each) \
    each(st_write, "_gfortran_st_write", "write", !is_on_a_string(parameters), false) \
    each(st_write_done, "_gfortran_st_write_done", "", false, true) \
    each(st_read, "_gfortran_st_read", "read", !is_on_a_string(parameters), false) \
    each(st_read_done, "_gfortran_st_read_done", "", false, true) \
    each(st_open, "_gfortran_st_open", "open", true, true) \
    each(st_close, "_gfortran_st_close", "close", true, true) \
    each(st_flush, "_gfortran_st_flush", "flush", true, true) \
    each(st_rewind, "_gfortran_st_rewind", "rewind", true, true) \
    each(st_backspace, "_gfortran_st_backspace", "backspace", true, true) \
    each(st_endfile, "_gfortran_st_endfile", "endfile", true, true)
/* clang-format on */

FORTRAN_STATEMENTS(STATEMENT)

static const struct wrapped fortran_functions[] = {FORTRAN_STATEMENTS(ROW)};

/* libstdc++'s streams. Most calls only copy to a buffer, so only those that convert a
 * floating-point number for a file are timed as a whole. */

static struct pw_io_code cxx_code;
static const void *const *(*buffer_of)(const void *basic_ios);
static const void *const *filebuf_vtable;

/* By the Itanium ABI, an object points two words into its vtable, and the word before that table's
 * start says where its virtual base is. */
static bool is_file_stream(const void *stream)
{
    if (!buffer_of || !filebuf_vtable)
        return false;
    ptrdiff_t base_offset = (*(const ptrdiff_t *const *)stream)[-3];
    const void *const *buffer = buffer_of((const char *)stream + base_offset);
    return buffer && *buffer == filebuf_vtable + 2;
}

/* One type serves all, since none takes more than these registers hold. */
#define STREAM_CALL(id, symbol, name, converts)                                 \
    static void *(*next_##id)(void *, void *, void *, double);                  \
    static void *id(void *stream, void *second, void *third, double number)     \
    {                                                                           \
        pw_io_begin_statement(stream, name, __builtin_return_address(0),        \
                              (converts) && is_file_stream(stream), &cxx_code); \
        void *result = next_##id(stream, second, third, number);                \
        pw_io_end_statement(stream);                                            \
        return result;                                                          \
    }

#define CHARS "IcSt11char_traitsIcEE"
#define STRINGS "IcSt11char_traitsIcESaIcEE"
#define A_STRING "St7__cxx1112basic_stringIS4_S5_T1_EE"

/* clang-format off */
#define STREAM_CALLS(each) \
    each(write_bytes, "_ZNSo5writeEPKcl", "write", false) \
    each(put_byte, "_ZNSo3putEc", "put", false) \
    each(flush, "_ZNSo5flushEv", "flush", false) \
    each(end_line, "_ZSt4endl" CHARS "RSt13basic_ostreamIT_T0_ES6_", "endl", false) \
    each(manipulate, "_ZNSolsEPFRSoS_E", "operator<<", false) \
    each(insert_bytes, "_ZSt16__ostream_insert" CHARS "RSt13basic_ostreamIT_T0_ES6_PKS3_l", "operator<<", false) \
    each(insert_double, "_ZNSo9_M_insertIdEERSoT_", "operator<<", true) \
    each(insert_long, "_ZNSo9_M_insertIlEERSoT_", "operator<<", false) \
    each(insert_unsigned, "_ZNSo9_M_insertImEERSoT_", "operator<<", false) \
    each(print_double, "_ZNSolsEd", "operator<<", true) \
    each(print_float, "_ZNSolsEf", "operator<<", true) \
    each(print_int, "_ZNSolsEi", "operator<<", false) \
    each(print_unsigned, "_ZNSolsEj", "operator<<", false) \
    each(print_long, "_ZNSolsEl", "operator<<", false) \
    each(print_size, "_ZNSolsEm", "operator<<", false) \
    each(print_char, "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c", "operator<<", false) \
    each(print_text, "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "operator<<", false) \
    each(print_string, "_ZStls" STRINGS "RSt13basic_ostreamIT_T0_ES7_RKN" A_STRING, "operator<<", false) \
    each(read_bytes, "_ZNSi4readEPcl", "read", false) \
    each(extract_double, "_ZNSi10_M_extractIdEERSiRT_", "operator>>", true) \
    each(extract_float, "_ZNSi10_M_extractIfEERSiRT_", "operator>>", true) \
    each(extract_long, "_ZNSi10_M_extractIlEERSiRT_", "operator>>", false) \
    each(scan_double, "_ZNSirsERd", "operator>>", true) \
    each(scan_float, "_ZNSirsERf", "operator>>", true) \
    each(scan_int, "_ZNSirsERi", "operator>>", false) \
    each(scan_string, "_ZStrs" STRINGS "RSt13basic_istreamIT_T0_ES7_RN" A_STRING, "operator>>", false) \
    each(get_line, "_ZSt7getline" STRINGS "RSt13basic_istreamIT_T0_ES7_RN" A_STRING, "getline", false) \
    each(get_until, "_ZSt7getline" STRINGS "RSt13basic_istreamIT_T0_ES7_RN" A_STRING "S4_", "getline", false) \
    each(open_buffer, "_ZNSt13basic_filebuf" CHARS "4openEPKcSt13_Ios_Openmode", "open", false) \
    each(close_buffer, "_ZNSt13basic_filebuf" CHARS "5closeEv", "close", false) \
    each(open_input, "_ZNSt14basic_ifstream" CHARS "C1EPKcSt13_Ios_Openmode", "open", false) \
    each(destroy_input, "_ZNSt14basic_ifstream" CHARS "D1Ev", "close", false) \
    each(create_output, "_ZNSt14basic_ofstream" CHARS "C1EPKcSt13_Ios_Openmode", "open", false) \
    each(close_output, "_ZNSt14basic_ofstream" CHARS "5closeEv", "close", false) \
    each(destroy_output, "_ZNSt14basic_ofstream" CHARS "D1Ev", "close", false)
/* clang-format on */

STREAM_CALLS(STREAM_CALL)

static const struct wrapped cxx_functions[] = {STREAM_CALLS(ROW)};

/* Binding. */

struct binding {
    const struct runtime *runtime;
    const struct pw_object *user;
};

/* NULL unless exactly one has it, since only the loader knows to which of several a call goes. */
static const struct pw_object *only_definer(const struct pw_objects *objects, const char *symbol)
{
    const struct pw_object *found = NULL;
    for (size_t i = 0; i < objects->count; i++) {
        if (!pw_object_find(&objects->list[i], symbol))
            continue;
        if (found)
            return NULL;
        found = &objects->list[i];
    }
    return found;
}

static struct pw_io_code code_of(const struct pw_object *library)
{
    uintptr_t size = 0;
    for (size_t i = 0; i < library->segment_count; i++)
        if (library->segments[i].p_type == PT_LOAD)
            size = library->segments[i].p_vaddr + library->segments[i].p_memsz;
    return (struct pw_io_code){library->base, size};
}

/* It is asked of every symbol that any library needs, so it mostly looks at single letters. */
static bool may_be_wrapped(const char *name)
{
    if (name[0] != '_' || name[1] != 'Z')
        return name[0] == '_' && strncmp(name, "_gfortran_st_", 13) == 0;
    return name[2] == 'N' ? name[3] == 'S' : name[2] == 'S' && name[3] == 't';
}

static void rebind(const struct pw_reference *reference, void *context)
{
    const struct binding *binding = context;
    const struct runtime *runtime = binding->runtime;
    if (runtime->may_compare_addresses && !reference->is_only_called)
        return;
    for (const struct wrapped *one = runtime->functions; one < runtime->functions + runtime->count;
         one++)
        if (*one->next && strcmp(reference->name, one->symbol) == 0)
            pw_object_rebind(binding->user, reference->slot, one->wrapper);
}

/* Returns the runtime's library, or NULL if there is none. One that is linked into the program
 * cannot be told from the program's code. */
static const struct pw_object *bind_runtime(const struct pw_objects *objects,
                                            const struct runtime *runtime)
{
    const struct pw_object *library = only_definer(objects, runtime->functions[0].symbol);
    if (!library || library == objects->list)
        return NULL;
    *runtime->code = code_of(library);
    for (const struct wrapped *one = runtime->functions; one < runtime->functions + runtime->count;
         one++)
        if (only_definer(objects, one->symbol) == library)
            *one->next = pw_object_find(library, one->symbol);
    for (const struct pw_object *user = objects->list; user < objects->list + objects->count;
         user++)
        if (user != library)
            pw_object_visit(user, may_be_wrapped, rebind, &(struct binding){runtime, user});
    return library;
}

void pw_io_bind_runtimes(void)
{
    static const struct runtime fortran = {fortran_functions,
                                           sizeof fortran_functions / sizeof *fortran_functions,
                                           false, &fortran_code};
    static const struct runtime cxx = {cxx_functions, sizeof cxx_functions / sizeof *cxx_functions,
                                       true, &cxx_code};
    struct pw_objects *objects = pw_objects_list();
    if (!objects)
        return;
    bind_runtime(objects, &fortran);
    const struct pw_object *library = bind_runtime(objects, &cxx);
    if (library) {
        buffer_of = pw_object_find(library, "_ZNKSt9basic_ios" CHARS "5rdbufEv");
        /* The program may have a copy of it, which then is the one in use. */
        filebuf_vtable = dlsym(RTLD_DEFAULT, "_ZTVSt13basic_filebuf" CHARS);
        dlerror(); /* the application must not find a failure of ours there */
    }
    free(objects);
}
