/* callers.h - looks past the layers that stand between a program and MPI's C functions: the C++
 * bindings, Boost.MPI, a Fortran layer that was called by a name that is not wrapped, and other
 * tools. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Where a function was called from. */
struct pw_origin {
    const void *address; /* to which it returns */
    const void *stack;   /* the caller's stack pointer */
};

/* The frame of a layer. It has a fixed size, so the stack is unwound only once for each. */
struct pw_layer {
    unsigned short return_at, size; /* in words from its stack pointer; size is 0 if it is none */
};

/* Only during the call that origin has made. Takes microseconds. */
struct pw_layer pw_layer_at(struct pw_origin origin);

static inline struct pw_origin pw_origin_of_layer(struct pw_origin origin, struct pw_layer layer)
{
    const void *const *stack = origin.stack;
    return (struct pw_origin){stack[layer.return_at], stack + layer.size};
}
