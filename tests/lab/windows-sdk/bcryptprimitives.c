// Rust's standard library imports ProcessPrng from bcryptprimitives.dll, which Wine 8 lacks.

#include <stddef.h>

// The name under which advapi32 exports RtlGenRandom.
__declspec(dllimport) unsigned char SystemFunction036(void *buffer, unsigned long size);

__declspec(dllexport) int ProcessPrng(void *buffer, size_t size) {
  return SystemFunction036(buffer, (unsigned long)size);
}
