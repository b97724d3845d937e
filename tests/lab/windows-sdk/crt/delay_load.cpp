// The helper behind /DELAYLOAD, which Microsoft ships in delayimp.lib.

#include "crt.h"
#include <windows.h>

// All but the first and last fields are offsets from the image's base.
struct DelayDescriptor {
  unsigned attributes, dll_name, module, address_table, name_table, bound_table, unload_table,
      timestamp;
};

extern "C" char __ImageBase;

template <class T> static T *in_image(long long offset) {
  return reinterpret_cast<T *>(&__ImageBase + offset);
}

// An entry with its top bit set holds an ordinal. Any other locates a two-byte hint, then the name.
static const char *name_or_ordinal(long long entry) {
  return entry < 0 ? reinterpret_cast<const char *>(entry & 0xffff) : in_image<char>(entry) + 2;
}

extern "C" void *__delayLoadHelper2(const DelayDescriptor *dll, void **slot) {
  void *&module = *in_image<void *>(dll->module);
  if (!module)
    module = LoadLibraryA(in_image<char>(dll->dll_name));
  if (!module)
    abort();

  ptrdiff_t index = slot - in_image<void *>(dll->address_table);
  long long entry = in_image<long long>(dll->name_table)[index];
  void *function = GetProcAddress(module, name_or_ordinal(entry));
  if (!function)
    abort();
  return *slot = function;
}
