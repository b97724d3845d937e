#include <thrust/extrema.h>

bool is_odd(int n);

__global__ void clamp(int* value) { *value = thrust::max(*value, 0); }

bool is_even(int n) { return n == 0 || is_odd(n - 1); }
