#include "../registry.h"

static int registered = add_op("scale", [](long value) { return value * FACTOR; });
