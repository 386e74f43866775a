#include "analysis/ledger/shape.h"

#include <glib.h>
#include <math.h>

enum { UNITS = 1 << 15 }; /* a power of two, so that steady power is stored exactly */

double pw_shape_share_before(const struct pw_energy_shape *shape, double time_unix)
{
    if (time_unix <= shape->start_unix || time_unix >= shape->end_unix)
        return time_unix > shape->start_unix;
    double place =
        (time_unix - shape->start_unix) / (shape->end_unix - shape->start_unix) * PW_SHAPE_STEPS;
    int step = MIN((int)place, PW_SHAPE_POINTS);
    double before = step > 0 ? shape->shares[step - 1] : 0;
    double after = step < PW_SHAPE_POINTS ? shape->shares[step] : 1;
    return before + (place - step) * (after - before);
}

void pw_shape_bind(sqlite3_stmt *statement, int parameter, const float *shares)
{
    guint16 words[PW_SHAPE_POINTS];
    for (int i = 0; i < PW_SHAPE_POINTS; i++)
        words[i] = GUINT16_TO_LE((guint16)lroundf(fminf(shares[i], 1) * UNITS));
    sqlite3_bind_blob(statement, parameter, words, sizeof words, SQLITE_TRANSIENT);
}

struct pw_energy_shape pw_shape_in(sqlite3_stmt *statement, int start_column, int shares_column)
{
    struct pw_energy_shape shape = {sqlite3_column_double(statement, start_column),
                                    sqlite3_column_double(statement, start_column + 1)};
    const guint8 *bytes = sqlite3_column_blob(statement, shares_column);
    gboolean has_shares = sqlite3_column_bytes(statement, shares_column) == 2 * PW_SHAPE_POINTS;
    for (size_t i = 0; i < PW_SHAPE_POINTS; i++)
        shape.shares[i] = has_shares ? (float)(bytes[2 * i] | bytes[2 * i + 1] << 8) / UNITS
                                     : (float)(i + 1) / PW_SHAPE_STEPS;
    return shape;
}
