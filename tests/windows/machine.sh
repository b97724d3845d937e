# shellcheck shell=bash
# Lays out the Wine prefix as a developer's machine: Visual Studio, LLVM, CUDA and oneAPI where their installers put
# them, and none of them on PATH. Sourced by `run`.

# copies PROGRAM DIRECTORY NAME...
copies() {
  local name
  mkdir -p "$2"
  for name in "${@:3}"; do
    cmp -s "$1" "$2/$name.exe" || cp "$1" "$2/$name.exe"
  done
}

# shortcut TARGET PATH
shortcut() {
  mkdir -p "$(dirname "$2")"
  ln -sfn "$1" "$2"
}

# install_machine STAND_IN
install_machine() {
  local stand_in=$1 c=$WINEPREFIX/drive_c tools=$OPFORGE_LAB/windows/tools libraries=$OPFORGE_LAB/windows/sdk/lib
  local studio="$c/Program Files/Microsoft Visual Studio/2022/BuildTools" toolset
  shortcut "$tools/ziglang" "$c/zig"
  shortcut "$tools/bin" "$c/ninja"
  shortcut "$tools/nvidia/cu13" "$c/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v13.5"
  copies "$stand_in" "$c/Program Files/LLVM/bin" clang-cl lld-link llvm-lib
  # Intel's compiler for Windows is in no registry of packages, so a plain clang-cl marks its place.
  copies "$stand_in" "$c/Program Files (x86)/Intel/oneAPI/compiler/2025.3/bin" icx-cl

  # nvcc refuses the older toolset. Each part has only its own files, so a build needs all to have been found.
  for toolset in "$studio"/VC/Tools/MSVC/{14.16.27023,14.40.33807}; do
    copies "$stand_in" "$toolset/bin/HostX64/x64" cl link lib
    copies "$stand_in" "$toolset/bin/Hostx86/x86" cl link lib
    mkdir -p "$toolset"/{include,lib/x64}
    cp -u "$tools"/ziglang/lib/include/{limits.h,stddef.h,__stddef_*.h,stdarg.h,__stdarg_*.h} "$toolset/include/"
    echo "#define TOOLSET \"${toolset##*/}\"" >"$toolset/include/vcruntime.h"
    cp -u tests/lab/windows-sdk/include/typeinfo "$toolset/include/"
    cp -u "$libraries"/{msvcrt,msvcrtd,libcmt,libcmtd,oldnames,delayimp}.lib "$toolset/lib/x64/"
  done
  mkdir -p "$studio/VC/Auxiliary/Build"
  # nvcc tells from these which systems cl builds for.
  echo @rem | tee "$studio/VC/Auxiliary/Build/vcvarsall.bat" >"$studio/VC/Auxiliary/Build/vcvars64.bat"
  printf '14.40.33807\r\n' >"$studio/VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt"

  local installer="$c/Program Files (x86)/Microsoft Visual Studio/Installer"
  copies "$stand_in" "$installer" vswhere
  printf '%s\r\n' 'installationName: VisualStudio/17.10.0+34916.146' 'installationVersion: 17.10.34916.146' \
    'installationPath: C:\Program Files\Microsoft Visual Studio\2022\BuildTools' >"$installer/vswhere.txt"

  local kit="$c/Program Files (x86)/Windows Kits/10" version=10.0.22621.0
  mkdir -p "$kit/Include/$version"/{ucrt,um} "$kit/Lib/$version"/{ucrt,um}/x64
  cp -u tests/lab/windows-sdk/include/stdio.h "$kit/Include/$version/ucrt/"
  cp -u tests/lab/windows-sdk/include/windows.h "$kit/Include/$version/um/"
  cp -u "$libraries"/{kernel32,user32,advapi32,shell32,ole32,uuid}.lib "$kit/Lib/$version/um/x64/"
  local directory="C:\\Program Files (x86)\\Windows Kits\\10\\"
  wine reg add 'HKLM\SOFTWARE\Microsoft\Windows Kits\Installed Roots' /f /reg:32 /v KitsRoot10 /d "$directory"
  wine reg add 'HKLM\SOFTWARE\Microsoft\Microsoft SDKs\Windows\v10.0' /f /reg:32 /v InstallationFolder /d "$directory"
}
