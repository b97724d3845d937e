// Each op returns 0, or 1 if the device failed. No exception may reach Rust.
#pragma once

#include <cstddef>

extern "C" {
// y = a * x + y
int vectors_axpy(float a, const float* x, float* y, std::size_t count);
// y = x + t * (y - x)
int vectors_lerp(float t, const float* x, float* y, std::size_t count);
}
