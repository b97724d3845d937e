#include <stdio.h>
#include <stdlib.h>

#include "made.h"

int __asan_address_is_poisoned(const volatile void* address);

int main(void) {
  char* block = malloc(SIZE);
  printf("poisoned: %d %d\n", __asan_address_is_poisoned(block), __asan_address_is_poisoned(block + SIZE));
  free(block);
}
