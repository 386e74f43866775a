#include "format/record/sites.h"

#define PW_STRUCT struct pw_site_module
const struct pw_schema pw_site_module_schema =
    PW_SCHEMA(PW_FIELD("path", path, ""), PW_FIELD("identity", identity, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_rank_site
const struct pw_schema pw_rank_site_schema =
    PW_SCHEMA(PW_FIELD("phase", phase, ""), PW_FIELD("call", call, ""),
              PW_FIELD("module", module, ""), PW_FIELD("offset", offset, "B"),
              PW_FIELD("calls", calls, ""), PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_site_size
const struct pw_schema pw_site_size_schema = PW_SCHEMA(
    PW_FIELD("site", site, ""), PW_FIELD("size_class", size_class, ""),
    PW_FIELD("is_send", is_send, ""), PW_FIELD("messages", messages, ""),
    PW_FIELD("sent_bytes", sent_bytes, "B"), PW_FIELD("received_bytes", received_bytes, "B"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_partner
const struct pw_schema pw_partner_schema =
    PW_SCHEMA(PW_FIELD("kind", kind, ""), PW_FIELD("first", first, ""),
              PW_FIELD("stride", stride, ""), PW_FIELD("count", count, ""),
              PW_FIELD("messages", messages, ""), PW_FIELD("bytes", bytes, "B"));
#undef PW_STRUCT
