#include "operators.h"

int ops::run_all() { return pow_kernel(49) + pool_kernel(1024) + fft_kernel(10) + fft_kernel(100, 3); }
