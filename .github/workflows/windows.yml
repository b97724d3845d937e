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
