// Symbols that generated code refers to. The security checks among them check nothing.

#include "crt.h"

__attribute__((naked)) static void dispatch_unchecked() { __asm__("jmp *%rax"); }

extern "C" {

// Any object that uses floating point refers to this.
int _fltused = 1;

unsigned long long __security_cookie = 0x2b992ddfa232;

// Naked, because callers keep their return value in a register across this call.
__attribute__((naked)) void __security_check_cookie(unsigned long long) { __asm__("ret"); }

// Objects made by Microsoft's own compiler refer to these two. 1 is ExceptionContinueSearch.
int __GSHandlerCheck(void *, void *, void *, void *) { return 1; }
Callback __guard_dispatch_icall_fptr = dispatch_unchecked;
}

// Every RTTI record points here, though nothing calls through it.
void *type_info_vftable[1] __asm__("??_7type_info@@6B@");
