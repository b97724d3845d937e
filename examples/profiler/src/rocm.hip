#include <hip/hip_runtime.h>

#include <stdexcept>

#include "profiler.h"

static __global__ void square(float* values, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= values[index];
}

static void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

std::string profiler::clock_name() { return "HIP events of ROCm " ROCM_VERSION_TEXT; }

std::uint64_t profiler::time_squares(float* values, int count) {
  float *device = nullptr, milliseconds = 0;
  hipEvent_t start, end;
  check(hipMalloc(&device, count * sizeof(float)));
  check(hipMemcpy(device, values, count * sizeof(float), hipMemcpyHostToDevice));
  check(hipEventCreate(&start));
  check(hipEventCreate(&end));
  check(hipEventRecord(start));
  square<<<(count + 255) / 256, 256>>>(device, count);
  check(hipGetLastError());
  check(hipEventRecord(end));
  check(hipEventSynchronize(end));
  check(hipEventElapsedTime(&milliseconds, start, end));
  check(hipMemcpy(values, device, count * sizeof(float), hipMemcpyDeviceToHost));
  check(hipEventDestroy(start));
  check(hipEventDestroy(end));
  check(hipFree(device));
  return milliseconds * 1e6;
}
