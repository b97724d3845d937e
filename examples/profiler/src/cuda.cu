#include <cupti.h>

#include <stdexcept>

#include "profiler.h"

static __global__ void square(float* values, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= values[index];
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

static std::uint64_t now() {
  std::uint64_t nanoseconds = 0;
  check(cudaDeviceSynchronize());
  if (cuptiGetTimestamp(&nanoseconds) != CUPTI_SUCCESS) throw std::runtime_error("CUPTI has no clock");
  return nanoseconds;
}

std::string profiler::clock_name() {
  std::uint32_t version = 0;
  cuptiGetVersion(&version);
  return "CUPTI " + std::to_string(version);
}

std::uint64_t profiler::time_squares(float* values, int count) {
  float* device = nullptr;
  check(cudaMalloc(&device, count * sizeof(float)));
  check(cudaMemcpy(device, values, count * sizeof(float), cudaMemcpyHostToDevice));
  const std::uint64_t start = now();
  square<<<(count + 255) / 256, 256>>>(device, count);
  check(cudaGetLastError());
  const std::uint64_t end = now();
  check(cudaMemcpy(values, device, count * sizeof(float), cudaMemcpyDeviceToHost));
  check(cudaFree(device));
  return end - start;
}
