// Part of a stand-in Windows SDK: only what the tests use.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

int printf(const char *format, ...);
int puts(const char *text);

#ifdef __cplusplus
}
#endif
