/* A triad over 200 MB, and a chain of dependent divisions, each with its work declared. */
#include <pwrwrap.h>
#include <stdlib.h>
#include <time.h>

enum { LENGTH = 200000000 / 3 / sizeof(double), DIVISIONS = 100000 };

static double a[LENGTH], b[LENGTH], c[LENGTH];

__attribute__((noinline)) static void triad(double factor)
{
    for (size_t i = 0; i < LENGTH; i++)
        a[i] = b[i] + factor * c[i];
}

__attribute__((noinline)) static double divide(double x)
{
    for (int i = 0; i < DIVISIONS; i++)
        x = 3 / x;
    return x;
}

int main(int argc, char **argv)
{
    clock_t ticks = (clock_t)(atof(argc > 1 ? argv[1] : "0.4") * CLOCKS_PER_SEC);
    double x = argc;
    for (size_t i = 0; i < LENGTH; i++)
        a[i] = b[i] = c[i] = x;

    pwrwrap_region_begin("triad");
    for (clock_t end = clock() + ticks; clock() < end;) {
        triad(x++);
        pwrwrap_work("flop", 2.0 * LENGTH);
        pwrwrap_work("byte", 24.0 * LENGTH);
    }
    pwrwrap_region_end("triad");

    pwrwrap_region_begin("divide");
    for (clock_t end = clock() + ticks; clock() < end;) {
        x = divide(x);
        pwrwrap_work("flop", DIVISIONS);
        pwrwrap_work("byte", 0);
    }
    pwrwrap_region_end("divide");
    return a[argc] + x < 0;
}
