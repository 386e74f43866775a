/* What the Fortran module declares. Written in C, so that one library serves every compiler. */
#include "api/pwrwrap.h"
#include "format/live/page.h"

enum { NAME_SIZE = PW_MAX_NAME + 2 };

/* Fortran pads names with blanks. One that is too long stays too long, so it is reported. */
static const char *trimmed(char text[NAME_SIZE], const char *name, size_t length)
{
    while (length > 0 && name[length - 1] == ' ')
        length--;
    if (length >= NAME_SIZE)
        length = NAME_SIZE - 1;
    memcpy(text, name, length);
    text[length] = '\0';
    return text;
}

void pwrwrap_region_begin_(const char *name, size_t length)
{
    char text[NAME_SIZE];
    pwrwrap_region_begin(trimmed(text, name, length));
}

void pwrwrap_region_end_(const char *name, size_t length)
{
    char text[NAME_SIZE];
    pwrwrap_region_end(trimmed(text, name, length));
}

void pwrwrap_pause_(void)
{
    pwrwrap_pause();
}

void pwrwrap_resume_(void)
{
    pwrwrap_resume();
}

void pwrwrap_work_(const char *unit, const double *amount, size_t length)
{
    char text[NAME_SIZE];
    pwrwrap_work(trimmed(text, unit, length), *amount);
}

void pwrwrap_work_float_(const char *unit, const float *amount, size_t length)
{
    pwrwrap_work_(unit, &(double){(double)*amount}, length);
}

void pwrwrap_work_int_(const char *unit, const int *amount, size_t length)
{
    pwrwrap_work_(unit, &(double){(double)*amount}, length);
}

void pwrwrap_work_int64_(const char *unit, const int64_t *amount, size_t length)
{
    pwrwrap_work_(unit, &(double){(double)*amount}, length);
}
