/* roofline_names.h - the names under which --events roofline stores its counts. */
#pragma once

/* Each of these two may have parts, such as "flops-4", which add up. */
#define PW_FLOPS_EVENT "flops"
#define PW_BYTES_EVENT "bytes"

#define PW_STALLS_EVENT "memory-stalls" /* in cycles */
