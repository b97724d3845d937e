// Shadows the toolkit's header of this name, which needs Microsoft's C++ library. It is enough for
// kernels that call no maths, and for the runtime's C interface.
#pragma once

#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <crt/host_config.h>
#include <cuda_runtime_api.h>
#include <device_launch_parameters.h>

// What the host code that nvcc writes for a kernel calls.
extern "C" {
int atexit(void (*)());
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, struct CUstream_st * = 0);
cudaError_t __cudaGetKernel(cudaKernel_t *, const void *);
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);
}
static inline cudaError_t __cudaLaunchKernel_helper(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                    void **arguments, size_t memory,
                                                    cudaStream_t stream) {
  return __cudaLaunchKernel(kernel, grid, block, arguments, memory, stream);
}

template <class T> cudaError_t cudaMalloc(T **block, size_t size) {
  return cudaMalloc((void **)(void *)block, size);
}
