#include "mixed.h"

int main() { mixed::report(); }
