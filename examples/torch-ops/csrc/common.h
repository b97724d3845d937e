// What the ops share.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#ifdef WITH_GPU
#include <c10/core/DeviceGuard.h>

#include "kernels.h"

// Calls `kernel` with PyTorch's current stream on the tensor's device.
template <class Kernel, class... Arguments>
void launch(const at::Tensor& on, Kernel kernel, Arguments... arguments) {
  if (on.numel() == 0) return;
  const c10::DeviceGuard guard(on.device());
  kernel(c10::impl::VirtualGuardImpl(on.device().type()).getStream(on.device()).native_handle(), arguments...);
}
#endif

template <class Function>
void implement(torch::Library& library, const char* name, Function function) {
  library.impl(name, c10::DispatchKey::CPU, function);
#ifdef WITH_GPU
  library.impl(name, c10::DispatchKey::CUDA, function);
  library.impl(name, c10::DispatchKey::XPU, function);
#endif
}

// `tensor` as contiguous floats. It must have the shape and the device of `like`.
inline at::Tensor operand(const at::Tensor& tensor, const at::Tensor& like) {
  TORCH_CHECK(tensor.scalar_type() == at::kFloat, "expected a float tensor");
  TORCH_CHECK(tensor.sizes() == like.sizes() && tensor.device() == like.device(), "expected tensors of one shape and device");
  return tensor.contiguous();
}
