#include <stdio.h>

int main(void) { printf("%s\n", __STDC_VERSION__ > 201710L ? "newer than C17" : "C17 or older"); }
