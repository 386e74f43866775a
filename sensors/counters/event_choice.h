/* event_choice.h - one performance counter, as it is to be opened. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

struct pw_event_choice {
    char name[128];
    struct perf_event_attr attr;
    unsigned weight;  /* what one count stands for; 0 means 1 */
    int group;        /* events of one group are neighbours, and count at the same times */
    bool asked_for;   /* else it is a default, whose absence is no cause for a warning */
    char reason[128]; /* not empty if it has no encoding here */
};
