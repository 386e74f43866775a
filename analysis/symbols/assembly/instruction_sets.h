/* instruction_sets.h - what an instruction does to the flow of control, and whether it is scalar or
 * vector arithmetic. It goes by the text, which is the same in all versions of Capstone. */
#pragma once

#include "analysis/symbols/assembly/machine_code.h"

struct pw_instruction_set {
    void (*classify)(const char *mnemonic, const char *operands,
                     struct pw_instruction *instruction);

    /* Capstone lags behind the vector extensions, which are what we care about most. This gives
     * such an instruction a text and a class from its encoding, and returns its size. */
    size_t (*skip_unknown)(const unsigned char *bytes, size_t room,
                           struct pw_instruction *instruction);
};

extern const struct pw_instruction_set pw_x86_64, pw_aarch64;
