#include "../common.h"

#include <cmath>

static at::Tensor silu_mul(const at::Tensor& first, const at::Tensor& second) {
  const at::Tensor left = operand(first, first), right = operand(second, first), result = at::empty_like(left);
  const float *gate = left.data_ptr<float>(), *up = right.data_ptr<float>();
  float* out = result.data_ptr<float>();
  const int64_t count = result.numel();
#ifdef WITH_GPU
  if (!result.is_cpu()) {
    launch(result, gpu::silu_mul, gate, up, out, count);
    return result;
  }
#endif
  for (int64_t i = 0; i < count; ++i) out[i] = gate[i] / (1 + std::exp(-gate[i])) * up[i];
  return result;
}

TORCH_LIBRARY_FRAGMENT(fused_ops, library) {
  library.def("silu_mul(Tensor gate, Tensor up) -> Tensor");
  implement(library, "silu_mul", silu_mul);
}
