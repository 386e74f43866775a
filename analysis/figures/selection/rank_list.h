/* rank_list.h - ranks as a user lists them: "0-3,8". */
#pragma once

#include "common/error.h"
#include "common/rows.h"

#include <stdbool.h>

struct pw_rank_span {
    int first, last;
};

/* Spaces may stand for commas, and brackets around it all. Returns the spans in order and apart,
 * which the caller frees; or NULL. */
GArray *pw_parse_rank_list(const char *text, struct pw_error *error);

/* Whether it has any rank from first to last. */
bool pw_rank_list_meets(const GArray *spans, int first, int last);

/* Interned. */
const char *pw_rank_list_text(const GArray *spans);
