// Static constructors and exit handlers. Every program and DLL links its own copy.

#include "crt.h"

// The linker sorts sections by the text after `$`, so these two enclose the compiler's .CRT$XCU.
#pragma section(".CRT$XCA", read)
#pragma section(".CRT$XCZ", read)

static ExitTable exit_handlers;

extern "C" {

__declspec(allocate(".CRT$XCA")) extern const Callback __xc_a = nullptr;
__declspec(allocate(".CRT$XCZ")) extern const Callback __xc_z = nullptr;

// A DLL's destructors must run when it is unloaded, so they cannot go in the process's table.
int atexit(Callback handler) { return _register_onexit_function(&exit_handlers, handler); }

void crt_construct_module() {
  _initialize_onexit_table(&exit_handlers);
  _initterm(&__xc_a, &__xc_z);
}

void crt_destroy_module() { _execute_onexit_table(&exit_handlers); }
}
