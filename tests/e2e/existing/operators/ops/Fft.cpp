#include "operators.h"

int ops::fft_kernel(int x) { return 2 * x; }
int ops::fft_kernel(int x, int stride) { return x * stride; }
