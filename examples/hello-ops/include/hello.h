#pragma once

namespace hello {

// Defined by the host.
void register_op(const char* name);
[[noreturn]] void fail(const char* reason);

struct Registrar {
  explicit Registrar(const char* name) { register_op(name); }
};

// Defined by the ops.
void scale(float* values, int count, float factor);
void square(float* values, int count);
float mean_square(float* values, int count);

}  // namespace hello

extern "C" void hello_report();
