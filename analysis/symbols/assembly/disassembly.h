/* disassembly.h - decodes x86-64 and aarch64 with Capstone, on any host. */
#pragma once

#include "analysis/symbols/assembly/machine_code.h"

/* Returns struct pw_instruction: none for another processor, or without Capstone. `known` has, in
 * order, offsets (uint64_t) at which an instruction is known to start. They bring decoding back
 * into step after data, or bytes that Capstone does not know. */
GArray *pw_disassemble(const struct pw_machine_code *code, const GArray *known);
