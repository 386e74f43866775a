/* booking.h - posts the energy of a node's domains to its part, while that is being made. */
#ifndef PW_BOOKING_H
#define PW_BOOKING_H

#include "analysis/books/accounts.h"
#include "analysis/books/part.h"

struct pw_booking {
    struct pw_part *part;
    const struct pw_record *record;
    struct pw_rank_rows *rows;       /* by member */
    struct pw_activity **activities; /* by member */
    struct pw_code *code;            /* NULL without functions */
};

void pw_book_domains(struct pw_booking *booking);

#endif
