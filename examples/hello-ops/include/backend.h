// Runs a functor on every element: with SYCL, with CUDA, or in a plain loop.
#pragma once

#include "hello.h"

#if defined(SYCL_LANGUAGE_VERSION)

#include <sycl/sycl.hpp>
#define HELLO_KERNEL

template <class Functor>
struct MapKernel {
  float* values;
  Functor functor;
  void operator()(sycl::id<1> index) const { values[index] = functor(values[index]); }
};

template <class Functor>
void map(float* values, int count, Functor functor) {
  try {
    sycl::queue queue{sycl::property::queue::in_order{}};
    float* device = sycl::malloc_device<float>(count, queue);
    queue.copy(values, device, count);
    queue.parallel_for(sycl::range<1>(count), MapKernel<Functor>{device, functor});
    queue.copy(device, values, count).wait_and_throw();
    sycl::free(device, queue);
  } catch (const sycl::exception& error) {
    hello::fail(error.what());
  }
}

#elif defined(__CUDACC__)

#define HELLO_KERNEL __device__

template <class Functor>
__global__ void map_kernel(float* values, int count, Functor functor) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] = functor(values[index]);
}

inline void check(cudaError_t status) {
  if (status != cudaSuccess) hello::fail(cudaGetErrorString(status));
}

template <class Functor>
void map(float* values, int count, Functor functor) {
  float* device = nullptr;
  check(cudaMalloc(&device, count * sizeof(float)));
  check(cudaMemcpy(device, values, count * sizeof(float), cudaMemcpyHostToDevice));
  map_kernel<<<(count + 255) / 256, 256>>>(device, count, functor);
  check(cudaGetLastError());
  check(cudaMemcpy(values, device, count * sizeof(float), cudaMemcpyDeviceToHost));
  check(cudaFree(device));
}

#else

#define HELLO_KERNEL

template <class Functor>
void map(float* values, int count, Functor functor) {
  for (int index = 0; index < count; ++index) values[index] = functor(values[index]);
}

#endif
