#pragma once

// One macro serves every library.
#ifdef _WIN32
#define OPS_API __declspec(dllexport)
#else
#define OPS_API __attribute__((visibility("default")))
#endif

namespace ops {

struct Properties {
  int work_group;
};

OPS_API const Properties& device_properties();
OPS_API int run_all();

// An op that calls this uses the backend without naming any of its functions.
inline int work_group() { return device_properties().work_group; }

OPS_API int sqrt_kernel(int x);
OPS_API int pow_kernel(int x);
OPS_API int pool_kernel(int elements);
OPS_API int fft_kernel(int x);
int fft_kernel(int x, int stride);

}  // namespace ops
