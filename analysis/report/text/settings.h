/* settings.h - a prediction as text: a table of its clocks and caps, and its advice. */
#pragma once

#include "analysis/roofline/prediction.h"

/* With at most `top` settings, besides the present and the best. */
void pw_text_settings(const struct pw_prediction *prediction, guint top, GString *out);
