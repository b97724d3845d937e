#include <algorithm>

#include "mixed.h"

__device__ float multiply_add(float a, float b, float c);

__global__ void saxpy_kernel(float factor, const float* x, float* y) {
  y[threadIdx.x] = multiply_add(factor, x[threadIdx.x], y[threadIdx.x]);
}

std::string mixed::cuda_saxpy(float factor, const Vector& x, Vector& y) {
  float* shared = nullptr;
  cudaError_t status = cudaMallocManaged(&shared, 2 * x.size() * sizeof(float));
  if (status != cudaSuccess) return cudaGetErrorString(status);
  float* result = std::copy(x.begin(), x.end(), shared);
  std::copy(y.begin(), y.end(), result);
  saxpy_kernel<<<1, x.size()>>>(factor, shared, result);
  status = cudaGetLastError();
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  std::copy(result, result + y.size(), y.begin());
  cudaFree(shared);
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}
