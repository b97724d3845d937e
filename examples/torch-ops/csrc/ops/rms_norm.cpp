#include "../common.h"

#include <cmath>

// Over the last dimension.
static at::Tensor rms_norm(const at::Tensor& tensor, double epsilon) {
  const at::Tensor input = operand(tensor, tensor), result = at::empty_like(input);
  const float *x = input.data_ptr<float>(), eps = epsilon;
  float* out = result.data_ptr<float>();
  const int64_t width = input.size(-1), rows = width ? input.numel() / width : 0;
#ifdef WITH_GPU
  if (!result.is_cpu()) {
    launch(result, gpu::rms_norm, x, eps, out, rows, width);
    return result;
  }
#endif
  for (int64_t row = 0; row < rows; ++row, x += width, out += width) {
    float squares = 0;
    for (int64_t i = 0; i < width; ++i) squares += x[i] * x[i];
    const float scale = 1 / std::sqrt(squares / width + eps);
    for (int64_t i = 0; i < width; ++i) out[i] = x[i] * scale;
  }
  return result;
}

TORCH_LIBRARY_FRAGMENT(fused_ops, library) {
  library.def("rms_norm(Tensor x, float eps=1e-6) -> Tensor");
  implement(library, "rms_norm", rms_norm);
}
