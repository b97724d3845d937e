#pragma once

#include <stdexcept>

#include "../kernels.h"

__device__ inline int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// Runs `kernel` on at least `threads` threads.
template <class... Arguments>
void launch(void* stream, int64_t threads, void (*kernel)(Arguments...), Arguments... arguments) {
  constexpr int block = 256;
  kernel<<<(threads + block - 1) / block, block, 0, static_cast<cudaStream_t>(stream)>>>(arguments...);
  if (const cudaError_t error = cudaGetLastError()) throw std::runtime_error(cudaGetErrorString(error));
}
