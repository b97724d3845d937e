#include "launch.cuh"

static __global__ void silu_mul_kernel(const float* gate, const float* up, float* out, int64_t count) {
  if (const int64_t i = thread_index(); i < count) out[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}

void gpu::silu_mul(void* stream, const float* gate, const float* up, float* out, int64_t count) {
  launch(stream, count, silu_mul_kernel, gate, up, out, count);
}
