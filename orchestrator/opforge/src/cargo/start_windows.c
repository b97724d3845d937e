/* Loads a crate's DLLs before its main. loader.rs fills in the names. */
__declspec(dllimport) void *__stdcall LoadLibraryW(const unsigned short *file);
__declspec(dllimport) void *__stdcall GetStdHandle(unsigned long which);
__declspec(dllimport) int __stdcall WriteFile(void *file, const void *bytes, unsigned long count, unsigned long *written,
                                              void *overlapped);
__declspec(dllimport) void __stdcall ExitProcess(unsigned status);

static void load(const unsigned short *file, const char *message, unsigned long length) {
  if (LoadLibraryW(file)) return;
  /* Standard error, and the status with which Windows itself ends a program that misses a DLL. */
  WriteFile(GetStdHandle((unsigned long)-12), message, length, &length, 0);
  ExitProcess(0xC0000135);
}

#define MESSAGE(file) "error: cannot load " file ", or a DLL that it needs\r\n"
#define LOAD(wide, file) load(wide, MESSAGE(file), sizeof MESSAGE(file) - 1)

#if defined(__GNUC__) || defined(__clang__)
__attribute__((constructor))
#endif
static void start(void) {
  LOADS
}

#if !defined(__GNUC__) && !defined(__clang__)
#pragma section(".CRT$XCU", read)
__declspec(allocate(".CRT$XCU")) void (*NAME)(void) = start;
#endif
