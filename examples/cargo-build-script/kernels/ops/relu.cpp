#include "map.h"
#include "registry.h"

struct Relu {
  float operator()(float x) const { return x > 0 ? x : 0; }
};

static pointwise::Registrar registrar("relu", pointwise::map<Relu>);
