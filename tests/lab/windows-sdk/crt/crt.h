// What the static part of the runtime shares, and what it takes from Wine's DLLs.
#pragma once

#include <stdarg.h>
#include <stddef.h>

using Callback = void (*)();

struct ExitTable {
  Callback *first, *last, *end;
};

extern "C" {

// lifetime.cpp
void crt_construct_module();
void crt_destroy_module();

// ucrtbase.dll
void *malloc(size_t size);
void free(void *block);
[[noreturn]] void exit(int status);
[[noreturn]] void abort();
int fflush(void *stream);
void *__acrt_iob_func(unsigned descriptor);
int __stdio_common_vfprintf(unsigned long long options, void *stream, const char *format,
                            void *locale, va_list arguments);
int _configure_narrow_argv(int mode);
int *__p___argc();
char ***__p___argv();
int _crt_atexit(Callback handler);
void _initterm(const Callback *first, const Callback *last);
int _initialize_onexit_table(ExitTable *table);
int _register_onexit_function(ExitTable *table, Callback handler);
int _execute_onexit_table(ExitTable *table);

// kernel32.dll
void AcquireSRWLockExclusive(void **lock);
void ReleaseSRWLockExclusive(void **lock);
void Sleep(unsigned long milliseconds);
}
