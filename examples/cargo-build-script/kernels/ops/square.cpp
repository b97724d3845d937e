#include "map.h"
#include "registry.h"

struct Square {
  float operator()(float x) const { return x * x; }
};

static pointwise::Registrar registrar("square", pointwise::map<Square>);
