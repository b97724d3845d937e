#include "operators.h"

int ops::pow_kernel(int x) {
#ifdef WITH_ROOTS
  return sqrt_kernel(x);
#else
  return x;
#endif
}
