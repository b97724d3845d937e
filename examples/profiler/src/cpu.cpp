#include <chrono>

#include "profiler.h"

std::string profiler::clock_name() { return "steady_clock"; }

std::uint64_t profiler::time_squares(float* values, int count) {
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < count; ++index) values[index] *= values[index];
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}
