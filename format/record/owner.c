#include "format/record/owner.h"

#include <stdbool.h>
#include <string.h>

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_interpreter(const char *name)
{
    static const char *const stems[] = {"python", "pypy", "bash", "sh",    "dash",    "zsh",
                                        "perl",   "ruby", "lua",  "julia", "Rscript", NULL};
    g_autofree char *stem = g_strndup(name, strcspn(name, "0123456789"));
    return g_strv_contains(stems, stem);
}

/* NULL if it runs text from its command line or its input. */
static const char *script_of(const char *interpreter, char *const *arguments)
{
    const char *const with_text[] = {
        "-c", "-lc", "-ec", "-", g_str_has_suffix(interpreter, "sh") ? "-s" : "-e", NULL};
    static const char *const with_value[] = {"-W", "-X", "-o", "-t", "-p", NULL};
    for (; *arguments && !g_strv_contains(with_text, *arguments); arguments++) {
        bool runs_mpi4py = strcmp(*arguments, "-m") == 0 && arguments[1] &&
                           g_str_has_prefix(arguments[1], "mpi4py");
        if (runs_mpi4py || (g_strv_contains(with_value, *arguments) && arguments[1]))
            arguments++;
        else if (**arguments != '-')
            return base_name(*arguments);
    }
    return NULL;
}

static char *const *past_env(char *const *words)
{
    if (strcmp(base_name(*words), "env") != 0)
        return words;
    for (char *const *word = words + 1; *word && **word != '-'; word++)
        if (!strchr(*word, '='))
            return word;
    return words;
}

const char *pw_program_of_words(char *const *words)
{
    if (!*words)
        return "";
    words = past_env(words);
    const char *name = base_name(*words);
    const char *script = is_interpreter(name) ? script_of(name, words + 1) : NULL;
    return g_intern_string(script ? script : name);
}

const char *pw_program_of_command(const char *command)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        words = g_strsplit(command, " ", -1);
    return pw_program_of_words(words);
}
