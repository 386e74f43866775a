/* registers.h - the few registers that unwinding needs, as perf and DWARF number them. */
#pragma once

enum pw_register {
    PW_BASE_REGISTER, /* which some functions use in place of the frame pointer */
    PW_FRAME_POINTER,
    PW_STACK_POINTER,
    PW_RETURN_ADDRESS,
    PW_PROGRAM_COUNTER,
    PW_REGISTERS
};

/* Both lists are in the order above, and -1 stands for none. */
#if defined(__x86_64__)
#define PW_PERF_REGISTERS 1, 6, 7, -1, 8
#define PW_DWARF_REGISTERS 3, 6, 7, 16, -1
#elif defined(__aarch64__)
#define PW_PERF_REGISTERS 19, 29, 31, 30, 32
#define PW_DWARF_REGISTERS 19, 29, 31, 30, -1
#else
#define PW_PERF_REGISTERS -1, -1, -1, -1, -1
#define PW_DWARF_REGISTERS -1, -1, -1, -1, -1
#endif
