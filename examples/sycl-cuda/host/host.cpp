#include <iostream>
#include <set>

#include "mixed.h"

namespace mixed {

// A plain global: opforge sees to it that this is constructed before any op registers.
static std::set<std::string> ops;

void register_op(const std::string& name) { ops.insert(name); }

template <class Values>
static void print(const char* label, const Values& values) {
  std::cout << label << ':';
  for (const auto& value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

void report() {
  const Vector x{1, 2, 3, 4};
  Vector y{10, 20, 30, 40};
  print("ops", ops);
  print("multiply", multiply(x, y));
  print("dot", Vector{dot(x, y)});
  if (const std::string error = cuda_saxpy(2, x, y); error.empty()) {
    print("saxpy", y);
  } else {
    std::cout << "saxpy needs an NVIDIA GPU: " << error << '\n';
  }
}

}  // namespace mixed
