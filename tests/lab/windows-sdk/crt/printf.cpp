// ucrtbase.dll exports no printf: Microsoft's headers define it inline.

#include "crt.h"

extern "C" int printf(const char *format, ...) {
  void *standard_output = __acrt_iob_func(1);
  va_list arguments;
  va_start(arguments, format);
  int written = __stdio_common_vfprintf(0, standard_output, format, nullptr, arguments);
  va_end(arguments);
  // A test must see what was printed before a crash, or while a DLL is unloaded at exit.
  fflush(standard_output);
  return written;
}
