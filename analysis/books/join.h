/* join.h - adds the tables of one node's part to those of the job. */
#ifndef PW_JOIN_H
#define PW_JOIN_H

#include "analysis/books/chart.h"
#include "analysis/source/catalogue.h"

void pw_join(struct pw_chart *chart, struct pw_catalogue *catalogue, const struct pw_job *part);

/* Gives each phase the counts and levels of its ranks together, once all nodes are in. */
void pw_total_phases(struct pw_chart *chart);

#endif
