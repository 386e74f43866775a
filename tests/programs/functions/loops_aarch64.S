/* The same as loops_x86_64.S. */
    .arch armv8.2-a+sve
    .text
    .globl kernel
    .type kernel, %function
kernel:
    .cfi_startproc
    cbz x0, rare
outer:
    mov x3, 0
load:
    ldr q0, [x1, x3]
multiply:
    fmul v0.2d, v0.2d, v1.2d /* the vector line */
    fmla z2.d, p0/m, z3.d, z4.d
next:
    add x3, x3, 16
    cmp x3, x2
    b.lo load
scalar:
    fdiv d3, d3, d4
    sub x0, x0, 1
    tbz x0, 63, outer
end:
    ret
rare:
    mov x0, 1
    b end
    .cfi_endproc
    .size kernel, . - kernel

bare:
    nop
bare_end:
    ret

hidden:
    .cfi_startproc
    nop
hidden_end:
    ret
    .cfi_endproc
