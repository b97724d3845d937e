// Part of a stand-in Windows SDK: only what the tests use.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

int printf(const char *format, ...);

#ifdef __cplusplus
}
#endif
