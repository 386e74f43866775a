/* evidence.h - whether the fit has samples enough of the phases that a socket is running. */
#ifndef PW_EVIDENCE_H
#define PW_EVIDENCE_H

#include "format/series.h"

enum { PW_ENOUGH_SAMPLES = 800 }; /* of one phase */

struct pw_evidence {
    GArray *phases; /* by the node's key */
    int64_t samples;
    double seconds, new_seconds; /* since the last verdict */
};

void pw_evidence_init(struct pw_evidence *evidence);
void pw_evidence_add(struct pw_evidence *evidence, const struct pw_row *sample);

/* Whether much of the time since the last call has gone to phases with too few samples. */
bool pw_evidence_is_lacking(struct pw_evidence *evidence);

#endif
