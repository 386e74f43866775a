#include "recorder/ranks/calls/call_names.h"

static const char *const call_names[PW_CALL_COUNT] = {
    [PW_NO_CALL] = "",
#define PW_CALL(name, ...) [PW_MPI_##name] = "MPI_" #name,
#define PW_LIFECYCLE PW_CALL
#include "format/live/mpi_calls.def"
#define PW_GPU_WAIT(name) [PW_WAIT_##name] = #name,
#include "format/live/gpu_waits.def"
};

const char *pw_call_name(enum pw_call call)
{
    return call_names[call];
}
