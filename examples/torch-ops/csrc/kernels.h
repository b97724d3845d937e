// The GPU kernels. `stream` is a cudaStream_t, or points to a sycl::queue.
#pragma once

#include <cstdint>

namespace gpu {

void muladd(void* stream, const float* a, const float* b, float c, float* out, int64_t count);
void silu_mul(void* stream, const float* gate, const float* up, float* out, int64_t count);
void rms_norm(void* stream, const float* x, float eps, float* out, int64_t rows, int64_t width);

}  // namespace gpu
