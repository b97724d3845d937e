# Builds opforge on Windows, and has it build and run the examples with the real cl, link and lib. No step opens a
# developer prompt, so this also tries the search for Visual Studio.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  msvc:
    name: ${{ matrix.os }}, ${{ matrix.compiler }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
        compiler: [cl, clang-cl]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install opforge
        run: cargo install --locked --path orchestrator/opforge

      - name: Run the crates' own tests
        run: cargo test --locked --workspace --exclude xtask --lib --test local

      - name: Show the tools
        run: opforge doctor
        env:
          CXX: ${{ matrix.compiler }}

      - name: Build and run the examples
        shell: bash
        run: |
          for layout in separate merged; do
            opforge test -C examples/hello-ops -D layout=$layout
          done
          opforge test -C examples/profiler -D backend=cpu
        env:
          CXX: ${{ matrix.compiler }}

      - name: Try what the stand-ins cannot
        run: |
          tools=$(vswhere -latest -find 'VC/Tools/MSVC/*/bin/Hostx64/x64/nmake.exe' | tail -n 1)
          PATH=$PATH:$(dirname "$(cygpath "$tools")")
          opforge test -C tests/windows/real-tools -D visual-studio=on

          # A comment changes no byte of the object, so nothing is linked again.
          echo '// Edited.' >>tests/windows/real-tools/c23.c
          opforge build -C tests/windows/real-tools -D visual-studio=on --message-format json >events
          grep -q '"kind":"compile"' events
          if grep '"kind":"link"' events; then exit 1; fi

          # Under Visual Studio too, the compiler's messages come through opforge.
          echo '#error planted' >>tests/windows/real-tools/c23.c
          if VS_UNICODE_OUTPUT=1234 opforge build -C tests/windows/real-tools 2>messages; then exit 1; fi
          grep planted messages
        env:
          CXX: ${{ matrix.compiler }}

  cuda:
    runs-on: windows-2022
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install opforge and NVIDIA's wheels
        run: |
          cargo install --locked --path orchestrator/opforge
          python -m pip install --target "$RUNNER_TEMP/cuda" \
            nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.79 nvidia-cuda-crt==13.5.79 nvidia-cuda-runtime==13.5.76 \
            nvidia-cuda-cccl==13.3.5.0.6

      - name: Build Thrust into a cycle of DLLs, and run its host code
        run: CUDA_PATH=$RUNNER_TEMP/cuda/nvidia/cu13 opforge test -C tests/windows/real-tools -D cuda=on
