// The entry point of a console program.

#include "crt.h"

// C++ forbids calling main by its own name.
int program_main(int argc, char **argv) __asm__("main");

extern "C" void mainCRTStartup() {
  constexpr int leave_wildcards = 1;
  _configure_narrow_argv(leave_wildcards);
  crt_construct_module();
  _crt_atexit(crt_destroy_module);
  exit(program_main(*__p___argc(), *__p___argv()));
}
