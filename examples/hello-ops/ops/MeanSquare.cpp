#include "hello.h"

namespace hello {

static Registrar registrar("mean_square");

// Calls two other ops, each of which may be a library of its own.
float mean_square(float* values, int count) {
  square(values, count);
  scale(values, count, 1.0f / count);
  float sum = 0;
  for (int index = 0; index < count; ++index) sum += values[index];
  return sum;
}

}  // namespace hello
