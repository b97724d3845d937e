#include "profiler.h"

std::string profiler::trace_squares(float* values, int count) {
  const double microseconds = time_squares(values, count) / 1e3;
  return R"({"name": "squares", "ph": "X", "ts": 0, "dur": )" + std::to_string(microseconds) + "}";
}
