// Part of a stand-in Windows SDK: only what the tests use.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

__declspec(dllimport) void *LoadLibraryA(const char *file);
__declspec(dllimport) void *GetModuleHandleA(const char *file);
__declspec(dllimport) void *GetProcAddress(void *module, const char *name);
__declspec(dllimport) unsigned long GetLastError(void);
__declspec(dllimport) void *CreateThread(void *attributes, size_t stack_size,
                                         unsigned long (*start)(void *), void *argument,
                                         unsigned long flags, unsigned long *id);
__declspec(dllimport) unsigned long WaitForSingleObject(void *handle, unsigned long milliseconds);
__declspec(dllimport) void ExitProcess(unsigned status);

#ifdef __cplusplus
}
#endif
