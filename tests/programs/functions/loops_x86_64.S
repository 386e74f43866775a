/* Never run: tests make up samples at its labels. */
    .intel_syntax noprefix
    .text
    .globl kernel
    .type kernel, @function
kernel:
    .cfi_startproc
    test rdi, rdi
    jz rare
outer:
    xor eax, eax
load:
    vmovupd ymm0, [rsi + 8 * rax]
multiply:
    vmulpd ymm0, ymm0, ymm1 /* the vector line */
    vaddph zmm2, zmm2, [rsi + 8 * rax + 0x1001]
next:
    add rax, 4
    cmp rax, rdx
    jb load
scalar:
    vdivsd xmm3, xmm3, xmm4
    dec rdi
    jnz outer
end:
    ret
rare:
    mov eax, 1
    jmp end
    .cfi_endproc
    .size kernel, . - kernel

bare: /* with neither a sized symbol nor an unwind entry */
    nop
bare_end:
    ret

hidden:
    .cfi_startproc
    nop
hidden_end:
    ret
    .cfi_endproc
