/* report.h - a job, written for a person or a program. */
#ifndef PW_REPORT_H
#define PW_REPORT_H

#include "format/job.h"

void pw_report_text(const struct pw_job *job, GString *out);
void pw_report_json(const struct pw_job *job, GString *out);

/* About ten lines for the end of a job. The last is pw_summary_next_step. */
void pw_report_summary(const struct pw_job *job, const char *dir, GString *out);
void pw_summary_next_step(const char *dir, GString *out);

#endif
