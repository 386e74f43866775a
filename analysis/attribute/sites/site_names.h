/* site_names.h - turns the address of a call into the line of the program that has made it. */
#pragma once

#include "analysis/symbols/symbols.h"

/* A site with no call and no figures. Without symbols it is named by its module and offset. */
struct pw_job_site pw_name_site(struct pw_symbols *symbols, const struct pw_site_module *module,
                                int64_t offset);
