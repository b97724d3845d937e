#include "forward.cuh"

namespace {

/// Picks one thread of a warp. No architecture before 9.0 has this instruction.
__device__ bool is_elected() {
    unsigned elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

__global__ void forward(attention::Problem problem) {
    __shared__ float parts[HEAD / 32];
    attend(problem, [&](float value) {
        value = sum_over_warp(value);
        __syncthreads();
        if (is_elected()) parts[threadIdx.x / 32] = value;
        __syncthreads();
        float sum = 0;
        for (float part : parts) sum += part;
        return sum;
    });
}

void launch(const attention::Problem& problem) { forward<<<1, HEAD>>>(problem); }

const bool enrolled = enrol(90, launch);

}  // namespace
