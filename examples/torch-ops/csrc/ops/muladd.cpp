#include "../common.h"

static at::Tensor muladd(const at::Tensor& first, const at::Tensor& second, double offset) {
  const at::Tensor left = operand(first, first), right = operand(second, first), result = at::empty_like(left);
  const float *a = left.data_ptr<float>(), *b = right.data_ptr<float>(), c = offset;
  float* out = result.data_ptr<float>();
  const int64_t count = result.numel();
#ifdef WITH_GPU
  if (!result.is_cpu()) {
    launch(result, gpu::muladd, a, b, c, out, count);
    return result;
  }
#endif
  for (int64_t i = 0; i < count; ++i) out[i] = a[i] * b[i] + c;
  return result;
}

TORCH_LIBRARY_FRAGMENT(fused_ops, library) {
  library.def("muladd(Tensor a, Tensor b, float c) -> Tensor");
  implement(library, "muladd", muladd);
}
