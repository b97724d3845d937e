#include "forward.cuh"

namespace {

__global__ void forward(attention::Problem problem) {
    __shared__ float parts[HEAD / 32];
    attend(problem, [&](float value) {
        value = sum_over_warp(value);
        __syncthreads();
        if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
        __syncthreads();
        float sum = 0;
        for (float part : parts) sum += part;
        return sum;
    });
}

void launch(const attention::Problem& problem) { forward<<<1, HEAD>>>(problem); }

const bool enrolled = enrol(80, launch);

}  // namespace
