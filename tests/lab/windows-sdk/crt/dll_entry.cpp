// The entry point of a DLL.

#include "crt.h"

constexpr unsigned long process_detach = 0;
constexpr unsigned long process_attach = 1;

extern "C" {

// A DLL's own DllMain wins over the default.
#pragma comment(linker, "/alternatename:DllMain=crt_default_dll_main")
int DllMain(void *module, unsigned long reason, void *reserved);
int crt_default_dll_main(void *, unsigned long, void *) { return 1; }

int _DllMainCRTStartup(void *module, unsigned long reason, void *reserved) {
  if (reason == process_attach)
    crt_construct_module();
  int succeeded = DllMain(module, reason, reserved);
  if (reason == process_detach)
    crt_destroy_module();
  return succeeded;
}
}
