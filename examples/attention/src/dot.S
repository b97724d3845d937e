// float attention_dot(const float* left, const float* right, long count), for a positive multiple of four.
    .text
    .globl attention_dot
    .type attention_dot, @function
attention_dot:
    xorps %xmm0, %xmm0
1:  movups -16(%rdi,%rdx,4), %xmm1
    movups -16(%rsi,%rdx,4), %xmm2
    mulps %xmm2, %xmm1
    addps %xmm1, %xmm0
    subq $4, %rdx
    jg 1b
    movhlps %xmm0, %xmm1
    addps %xmm1, %xmm0
    movaps %xmm0, %xmm1
    shufps $1, %xmm1, %xmm1
    addss %xmm1, %xmm0
    ret
    .size attention_dot, . - attention_dot
