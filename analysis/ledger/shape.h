/* shape.h - how energy built up over a stretch of time, in a few bytes. */
#pragma once

#include <sqlite3.h>

enum { PW_SHAPE_STEPS = 16, PW_SHAPE_POINTS = PW_SHAPE_STEPS - 1 };

struct pw_energy_shape {
    double start_unix, end_unix;
    float shares[PW_SHAPE_POINTS]; /* of the energy, at the end of each step but the last */
};

/* From 0 at the start to 1 at the end. */
double pw_shape_share_before(const struct pw_energy_shape *shape, double time_unix);

/* The shares are stored as 16-bit numbers, the low byte first. */
void pw_shape_bind(sqlite3_stmt *statement, int parameter, const float *shares);

/* The end is in the column after the start. Without shares, the power is steady. */
struct pw_energy_shape pw_shape_in(sqlite3_stmt *statement, int start_column, int shares_column);
