# shellcheck shell=bash
# Source this from bash, after setup.sh, to put the lab's toolchains on PATH.

export OPFORGE_LAB=${OPFORGE_LAB:-$HOME/.cache/opforge-lab}

# The vendors' directories come last so that nothing they bundle shadows a system tool.
export PATH=$OPFORGE_LAB/bin:/usr/lib/llvm-19/bin:$PATH:$OPFORGE_LAB/sycl/bin:$OPFORGE_LAB/cuda/bin

# The OpenCL CPU device, on which SYCL kernels run.
export OCL_ICD_VENDORS=$OPFORGE_LAB/sycl/etc/OpenCL/vendors

# What opforge builds must find its libraries unaided, and a search path would hide a missing rpath.
unset LD_LIBRARY_PATH

# The stand-in Windows SDK. clang-cl and lld-link read these two as they do on Windows.
INCLUDE=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)/windows-sdk/include
export INCLUDE
export LIB=$OPFORGE_LAB/windows/sdk/lib

export WINEPREFIX=$OPFORGE_LAB/windows/prefix
# WINEDEBUG=-all,err+module shows why a DLL did not load.
export WINEDEBUG=${WINEDEBUG:--all}
# No offer to download Mono or Gecko, no desktop entries, and no debugger waiting after a crash.
export WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe=d;winedbg.exe=d'
