/* call_names.h - what the calls that a page numbers are called. */
#pragma once

#include "format/live/page.h"

const char *pw_call_name(enum pw_call call);
