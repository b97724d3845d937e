// The TLS directory. Only constant-initialised thread_local variables work.

#include "crt.h"

#pragma section(".tls", read, write)
#pragma section(".tls$ZZZ", read, write)
#pragma section(".CRT$XLA", read)
#pragma section(".CRT$XLZ", read)

struct TlsDirectory {
  const void *start, *end, *index, *callbacks;
  unsigned zero_fill, characteristics;
};

extern "C" {

__declspec(allocate(".tls")) char _tls_start = 0;
__declspec(allocate(".tls$ZZZ")) char _tls_end = 0;
__declspec(allocate(".CRT$XLA")) extern const Callback __xl_a = nullptr;
__declspec(allocate(".CRT$XLZ")) extern const Callback __xl_z = nullptr;

unsigned long _tls_index;

// The linker finds the directory by this name. A null ends the callbacks, so they start past
// __xl_a.
extern const TlsDirectory _tls_used = {&_tls_start, &_tls_end, &_tls_index, &__xl_a + 1, 0, 0};

// Tells generated code that this thread's dynamic initialisers need not be run.
__declspec(thread) bool __tls_guard = true;
void __dyn_tls_on_demand_init() {}
}
