#pragma once

#include <cstdint>
#include <string>

// Dependents see the backend's macro too, so they and the library always agree.
#if defined(HAS_CUPTI) + defined(HAS_ROCM) + defined(HAS_XPU) > 1
#error "the profiler has exactly one backend"
#endif

namespace profiler {

// What the backend's clock comes from, with its version.
std::string clock_name();

// Squares `count` values on the backend's device, and returns how many nanoseconds that took.
// Throws std::runtime_error if there is no such device.
std::uint64_t time_squares(float* values, int count);

// As time_squares, as an event of Chrome's trace format.
std::string trace_squares(float* values, int count);

}  // namespace profiler
