#pragma once

#include <string>
#include <vector>

namespace mixed {

using Vector = std::vector<float>;

// Defined by the host.
void register_op(const std::string& name);
void report();

struct Registrar {
  explicit Registrar(const std::string& name) { register_op(name); }
};

// Defined by the SYCL ops.
Vector multiply(Vector left, const Vector& right);
float dot(const Vector& left, const Vector& right);

// Defined by the CUDA library. Returns why it could not run, or nothing.
std::string cuda_saxpy(float factor, const Vector& x, Vector& y);

}  // namespace mixed
