// All that the crate ring needs of the C library, which the stand-in SDK lacks.
#pragma once
unsigned long _byteswap_ulong(unsigned long);
unsigned long long _byteswap_uint64(unsigned long long);
