#include "format/job/job_functions.h"

#define PW_STRUCT struct pw_job_module
const struct pw_schema pw_job_module_schema = PW_SCHEMA(
    PW_FIELD("path", path, ""), PW_FIELD("identity", identity, ""), PW_FIELD("detail", detail, ""),
    PW_FIELD("problem", problem, ""), PW_FIELD("built_unix_ns", built_unix_ns, "ns"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_place
const struct pw_schema pw_job_place_schema = PW_SCHEMA(
    PW_FIELD("module", module, ""), PW_FIELD("offset", offset, "B"),
    PW_FIELD("function", function, ""), PW_FIELD("file", file, ""), PW_FIELD("line", line, ""),
    PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"),
    PW_FIELD("precise_samples", precise_samples, ""), PW_ARRAY("loads", loads, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_function
const struct pw_schema pw_job_function_schema = PW_SCHEMA(
    PW_FIELD("name", name, ""), PW_FIELD("module", module, ""), PW_FIELD("file", file, ""),
    PW_FIELD("line", line, ""), PW_FIELD("kind", kind, ""), PW_FIELD("fitted", fitted, ""),
    PW_FIELD("samples", samples, ""), PW_FIELD("seconds", seconds, "s"),
    PW_FIELD("joules", joules, "J"), PW_FIELD("joules_error", joules_error, "J"),
    PW_FIELD("total_joules", total_joules, "J"),
    PW_FIELD("sampling_variance", sampling_variance, "J^2"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_function_count
const struct pw_schema pw_job_function_count_schema = PW_SCHEMA(
    PW_FIELD("function", function, ""), PW_FIELD("event", event, ""), PW_FIELD("count", count, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_instruction
const struct pw_schema pw_job_instruction_schema = PW_SCHEMA(
    PW_FIELD("module", module, ""), PW_FIELD("offset", offset, "B"),
    PW_FIELD("outer_function", outer_function, ""), PW_FIELD("function", function, ""),
    PW_FIELD("file", file, ""), PW_FIELD("line", line, ""), PW_FIELD("text", text, ""),
    PW_FIELD("arithmetic", arithmetic, ""), PW_FIELD("bits", bits, ""),
    PW_FIELD("after_gap", after_gap, ""), PW_FIELD("block", block, "B"),
    PW_FIELD("loop", loop, "B"), PW_FIELD("depth", depth, ""), PW_FIELD("seconds", seconds, "s"),
    PW_FIELD("joules", joules, "J"), PW_ARRAY("loads", loads, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_share
const struct pw_schema pw_job_share_schema = PW_SCHEMA(
    PW_FIELD("rank", rank, ""), PW_FIELD("phase", phase, ""), PW_FIELD("function", function, ""),
    PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_line
const struct pw_schema pw_job_line_schema = PW_SCHEMA(
    PW_FIELD("function", function, ""), PW_FIELD("file", file, ""), PW_FIELD("line", line, ""),
    PW_FIELD("seconds", seconds, "s"), PW_FIELD("joules", joules, "J"), PW_FIELD("text", text, ""),
    PW_FIELD("listed", listed, ""), PW_FIELD("outdated", outdated, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_frame
const struct pw_schema pw_job_frame_schema =
    PW_SCHEMA(PW_FIELD("parent", parent, ""), PW_FIELD("phase", phase, ""),
              PW_FIELD("function", function, ""), PW_FIELD("seconds", seconds, "s"),
              PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_job_thread
const struct pw_schema pw_job_thread_schema =
    PW_SCHEMA(PW_FIELD("rank", rank, ""), PW_FIELD("tid", tid, ""), PW_FIELD("name", name, ""),
              PW_FIELD("in_team", in_team, ""), PW_FIELD("seconds", seconds, "s"),
              PW_FIELD("joules", joules, "J"), PW_FIELD("mpi_seconds", mpi_seconds, "s"),
              PW_FIELD("mpi_joules", mpi_joules, "J"), PW_FIELD("spin_seconds", spin_seconds, "s"),
              PW_FIELD("spin_joules", spin_joules, "J"));
#undef PW_STRUCT
