#include "backend.h"

namespace hello {

static Registrar registrar("scale");

struct Scale {
  float factor;
  HELLO_KERNEL float operator()(float value) const { return value * factor; }
};

void scale(float* values, int count, float factor) { map(values, count, Scale{factor}); }

}  // namespace hello
