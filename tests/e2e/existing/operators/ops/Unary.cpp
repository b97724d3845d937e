#include "operators.h"

int ops::sqrt_kernel(int x) {
  int root = 0;
  while ((root + 1) * (root + 1) <= x) ++root;
  return root;
}
