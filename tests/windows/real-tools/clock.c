#include <stdio.h>

int main(void) { printf("%d %d %d\n", (int)sizeof(__DATE__), (int)sizeof(__TIME__), (int)sizeof(__TIMESTAMP__)); }
