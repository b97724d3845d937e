#include "launch.cuh"

static __global__ void muladd_kernel(const float* a, const float* b, float c, float* out, int64_t count) {
  if (const int64_t i = thread_index(); i < count) out[i] = a[i] * b[i] + c;
}

void gpu::muladd(void* stream, const float* a, const float* b, float c, float* out, int64_t count) {
  launch(stream, count, muladd_kernel, a, b, c, out, count);
}
