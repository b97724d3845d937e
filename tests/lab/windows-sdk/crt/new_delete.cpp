// The global allocation functions.

#include "crt.h"

void *operator new(size_t size) {
  void *block = malloc(size ? size : 1);
  // There is no std::bad_alloc to throw.
  if (!block)
    abort();
  return block;
}

void *operator new[](size_t size) { return operator new(size); }
void operator delete(void *block) noexcept { free(block); }
void operator delete[](void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }
void operator delete[](void *block, size_t) noexcept { free(block); }
