/* One of many ranks, without MPI. Until the file "go" exists, it sleeps in the regions "even" and
 * "odd" by turns. A turn lasts for the seconds given, and begins at a multiple of them on the
 * monotonic clock. */
#include "../scenario.h"

#include <pwrwrap.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    double seconds = strtod(argv[1], NULL);
    while (access("go", F_OK) != 0) {
        double now = seconds_now();
        long turn = (long)(now / seconds);
        const char *name = turn % 2 ? "odd" : "even";
        pwrwrap_region_begin(name);
        usleep((useconds_t)(((double)(turn + 1) * seconds - now) * 1e6) + 1);
        pwrwrap_region_end(name);
    }
    return 0;
}
