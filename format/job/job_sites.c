#include "format/job/job_sites.h"

#include "format/record/record.h"

#define FIGURES                                                                            \
    PW_FIELD("calls", calls, ""), PW_FIELD("seconds", seconds, "s"),                       \
        PW_FIELD("joules", joules, "J"), PW_FIELD("joules_error", joules_error, "J"),      \
        PW_FIELD("messages", traffic.messages, ""), PW_FIELD("bytes", traffic.bytes, "B"), \
        PW_FIELD("sent_bytes", traffic.sent_bytes, "B"),                                   \
        PW_FIELD("received_bytes", traffic.received_bytes, "B")

#define PW_STRUCT struct pw_job_site
const struct pw_schema pw_job_site_schema = PW_SCHEMA(
    PW_FIELD("call", call, ""), PW_FIELD("function", function, ""), PW_FIELD("file", file, ""),
    PW_FIELD("module", module, ""), PW_FIELD("line", line, ""), PW_FIELD("offset", offset, "B"),
    FIGURES, PW_FIELD("rank_count", rank_count, ""), PW_FIELD("has_wait", has_wait, ""),
    PW_FIELD("wait_seconds", wait_seconds, "s"), PW_FIELD("wait_joules", wait_joules, "J"),
    PW_FIELD("wait_seconds_error", wait_seconds_error, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_site_place
const struct pw_schema pw_job_site_place_schema =
    PW_SCHEMA(PW_FIELD("path", path, ""), PW_FIELD("identity", identity, ""),
              PW_FIELD("offset", offset, "B"), PW_FIELD("site", site, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_rank_site
const struct pw_schema pw_job_rank_site_schema =
    PW_SCHEMA(PW_FIELD("rank", rank, ""), PW_FIELD("site", site, ""), FIGURES);
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_site_size
const struct pw_schema pw_job_site_size_schema =
    PW_SCHEMA(PW_FIELD("site", site, ""), PW_FIELD("size_class", size_class, ""),
              PW_FIELD("messages", messages, ""), PW_FIELD("bytes", bytes, "B"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_flow
const struct pw_schema pw_job_flow_schema =
    PW_SCHEMA(PW_FIELD("is_collective", is_collective, ""), PW_FIELD("from", from, ""),
              PW_FIELD("to", to, ""), PW_FIELD("width", width, ""),
              PW_FIELD("messages", messages, ""), PW_FIELD("bytes", bytes, "B"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_partner
const struct pw_schema pw_job_partner_schema =
    PW_SCHEMA(PW_FIELD("rank", rank, ""), PW_FIELD("kind", partner.kind, ""),
              PW_FIELD("first", partner.first, ""), PW_FIELD("stride", partner.stride, ""),
              PW_FIELD("count", partner.count, ""), PW_FIELD("messages", partner.messages, ""),
              PW_FIELD("bytes", partner.bytes, "B"));
#undef PW_STRUCT

bool pw_site_tables_are_valid(const GArray *sites, const GArray *places, const GArray *rank_sites,
                              const GArray *sizes)
{
    PW_EACH (const struct pw_job_site_place, place, places)
        if (!pw_is_row(sites, place->site))
            return false;
    PW_EACH (const struct pw_job_rank_site, share, rank_sites)
        if (!pw_is_row_or_none(sites, share->site))
            return false;
    PW_EACH (const struct pw_job_site_size, size, sizes)
        if (!pw_is_row(sites, size->site) || size->size_class < 0 || size->size_class > PW_ANY_SIZE)
            return false;
    return true;
}

bool pw_flows_are_valid(const GArray *flows, int64_t limit)
{
    PW_EACH (const struct pw_job_flow, flow, flows)
        if (flow->from < -1 || flow->from >= limit || flow->to < -1 || flow->to >= limit ||
            flow->width < 1 || flow->width > PW_MAX_RANKS)
            return false;
    return true;
}
