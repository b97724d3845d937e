#include "../registry.h"

static int registered = add_op("shift", [](long value) { return value + 1; });
