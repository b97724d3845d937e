#include "backend.h"

namespace hello {

static Registrar registrar("square");

struct Square {
  HELLO_KERNEL float operator()(float value) const { return value * value; }
};

void square(float* values, int count) { map(values, count, Square{}); }

}  // namespace hello
