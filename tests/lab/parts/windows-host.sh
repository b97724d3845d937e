# shellcheck shell=bash
# What opforge.exe is built with and runs on: Rust's standard library for Windows, the Windows builds of nvcc, ninja
# and LLVM's tools (inside zig.exe), and a Wine prefix of its own, in which tests/windows/run installs them.

# The library must come from the same release as the compiler. If conda-forge lacks it, `rustup target add` has it.
windows_standard_library() {
  local target=x86_64-pc-windows-msvc
  [[ -d $(rustc --print target-libdir --target $target) ]] && return
  conda_packages windows/rust --no-deps "rust-std-$target=$(rustc --version | cut -d ' ' -f 2)"
}

windows_standard_library
windows_wheels windows/tools ziglang==0.13.0.post1 ninja==1.13.2 \
  nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.79 nvidia-cuda-crt==13.5.79 nvidia-cuda-runtime==13.5.76
WINEPREFIX=$OPFORGE_LAB/windows/machine wine_prefix
