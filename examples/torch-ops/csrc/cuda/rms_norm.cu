#include "launch.cuh"

// A thread for each row.
static __global__ void rms_norm_kernel(const float* x, float eps, float* out, int64_t rows, int64_t width) {
  const int64_t row = thread_index(), start = row * width;
  if (row >= rows) return;
  float squares = 0;
  for (int64_t i = start; i < start + width; ++i) squares += x[i] * x[i];
  const float scale = rsqrtf(squares / width + eps);
  for (int64_t i = start; i < start + width; ++i) out[i] = x[i] * scale;
}

void gpu::rms_norm(void* stream, const float* x, float eps, float* out, int64_t rows, int64_t width) {
  launch(stream, rows, rms_norm_kernel, x, eps, out, rows, width);
}
