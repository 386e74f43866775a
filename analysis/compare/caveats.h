/* caveats.h - finds what makes a comparison unfair. */
#ifndef PW_CAVEATS_H
#define PW_CAVEATS_H

#include "analysis/compare/comparison.h"

/* Adds to its warnings, once for each kind of trouble however many runs have it. */
void pw_find_caveats(struct pw_comparison *comparison);

#endif
