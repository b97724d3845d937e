// Compiled once for each HEAD and TYPE.
#pragma once

#include <attention.h>
#include <cuda_fp16.h>

#define STRING(text) #text
#define NAME(type) STRING(type)

namespace {

/// One thread for each column, with the softmax taken in a single pass. `Sum` adds up a value over all of them.
template <class Sum>
__device__ void attend(const attention::Problem& problem, Sum sum) {
    const int column = threadIdx.x;
    const float query = static_cast<const TYPE*>(problem.query)[column];
    float highest = -INFINITY, total = 0, output = 0;
    for (int row = 0; row < problem.length; ++row) {
        const float key = static_cast<const TYPE*>(problem.keys)[row * HEAD + column];
        const float value = static_cast<const TYPE*>(problem.values)[row * HEAD + column];
        const float score = sum(query * key) * rsqrtf(HEAD), next = fmaxf(highest, score);
        const float fading = expf(highest - next), weight = expf(score - next);
        total = total * fading + weight;
        output = output * fading + weight * value;
        highest = next;
    }
    static_cast<TYPE*>(problem.output)[column] = output / total;
}

__device__ float sum_over_warp(float value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

bool enrol(int oldest, void (*launch)(const attention::Problem&)) {
    attention::kernels().push_back({HEAD, NAME(TYPE), oldest, launch});
    return true;
}

}  // namespace
