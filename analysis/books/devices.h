/* devices.h - posts what the recorder has already put down to ranks and phases: the energy of GPUs,
 * and the levels of gauges. */
#ifndef PW_DEVICES_H
#define PW_DEVICES_H

#include "analysis/books/booking.h"

/* index is the domain's in the record, and row is for the job. */
void pw_book_gpu(struct pw_booking *booking, int index, struct pw_job_domain *row);

void pw_book_gauges(struct pw_booking *booking);

#endif
