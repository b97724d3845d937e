// A dependent of the profiler. It knows the backend by its macro, and sees none of the toolkit's headers.
#include <cstdio>
#include <stdexcept>

#include "profiler.h"

#if defined(HAS_CUPTI)
#define BACKEND "cuda"
#elif defined(HAS_ROCM)
#define BACKEND "rocm"
#elif defined(HAS_XPU)
#define BACKEND "xpu"
#else
#define BACKEND "cpu"
#endif

int main() {
  std::printf("backend: %s\nclock: %s\n", BACKEND, profiler::clock_name().c_str());
  float values[] = {1, 2, 3};
  try {
    const std::string event = profiler::trace_squares(values, 3);
    std::printf("squares: %g %g %g\n%s\n", values[0], values[1], values[2], event.c_str());
  } catch (const std::runtime_error& error) {
    std::printf("no device: %s\n", error.what());
  }
}
