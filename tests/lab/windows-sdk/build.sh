#!/bin/bash
# build.sh DIRECTORY
# Builds the stand-in Windows SDK into DIRECTORY/lib and DIRECTORY/bin: import libraries for Wine's DLLs,
# and the static part of a C runtime. Needs the environment of ../env.sh.
set -euo pipefail

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
mkdir -p "${1:?usage: build.sh DIRECTORY}"/{lib,bin}
sdk=$(CDPATH='' cd -- "$1" && pwd)
wine_dlls=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows

scratch=$(mktemp -d "$sdk/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir lib bin crt

# An export table does not say which names are data, so only functions can be imported through these.
# import_library DLL [REGEX OF NAMES TO LEAVE OUT]
import_library() {
  {
    printf 'LIBRARY %s.dll\nEXPORTS\n' "$1"
    llvm-readobj --coff-exports "$wine_dlls/$1.dll" |
      awk -v unwanted="${2:-^$}" '$1 == "Name:" && $2 != "" && $2 !~ unwanted { print $2 }'
  } >"$1.def"
  llvm-lib /machine:x64 "/def:$1.def" "/out:lib/$1.lib"
}

# /Zl names no default library, so one build serves every runtime option. /GS- because the stack
# cookie is defined here.
# compile SOURCE OBJECT
compile() {
  clang-cl --target=x86_64-pc-windows-msvc /c /O1 /W4 /WX /MD /Zl /GS- /Brepro "/Fo$2" -- "$1"
}

for dll in advapi32 bcrypt comdlg32 dbghelp gdi32 kernel32 ole32 oleaut32 shell32 user32 userenv \
  vcruntime140 ws2_32; do
  import_library "$dll"
done
# ntdll has a small C library of its own, which must not win over ucrtbase's.
import_library ntdll '^([^NRZ_]|_[^_]|__[^c])'
# Each module keeps its own exit handlers: see crt/lifetime.cpp.
import_library ucrtbase '^(atexit|_onexit)$'

# One object per source, so that a DLL does not pull in the entry point that needs main.
for source in "$here"/crt/*.cpp; do
  compile "$source" "crt/$(basename "$source" .cpp).obj"
done
# As on Windows, /DELAYLOAD fails to link unless delayimp.lib is named.
llvm-lib /out:lib/delayimp.lib crt/delay_load.obj
rm crt/delay_load.obj
llvm-lib /out:lib/msvcrt.lib crt/*.obj lib/{vcruntime140,ucrtbase,kernel32}.lib

# The libraries that /MDd, /MT and /MTd name. Wine has only the release DLL runtime.
for name in msvcrtd libcmt libcmtd; do
  cp lib/msvcrt.lib "lib/$name.lib"
done

# Compilers and build systems name these by default, and nothing here needs their contents.
for name in legacy_stdio_definitions oldnames uuid winspool; do
  printf '!<arch>\n' >"lib/$name.lib"
done

compile "$here/bcryptprimitives.c" bcryptprimitives.obj
lld-link /dll /noentry /nodefaultlib /noimplib /Brepro /out:bin/bcryptprimitives.dll \
  bcryptprimitives.obj lib/advapi32.lib

# Renaming keeps a link that is under way from reading half a library.
mv lib/* "$sdk/lib/"
mv bin/* "$sdk/bin/"
