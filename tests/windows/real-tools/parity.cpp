#include <stdio.h>

bool is_even(int n);

int main() { printf("10 is even: %d\n", is_even(10)); }
