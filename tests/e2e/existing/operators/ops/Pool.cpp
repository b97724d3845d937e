#include "operators.h"

int ops::pool_kernel(int elements) { return elements / work_group(); }
