#include <stdio.h>

#include "operators.h"

int main() { printf("%d\n", ops::run_all()); }
