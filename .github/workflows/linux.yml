# Runs the README's test command on the system that the lab is made for. Once a week it runs the slow tier too.
name: Linux

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      image: rust:1-bookworm
      # The remote workers' sandbox makes namespaces, and some tests trace processes. `--init` reaps what they orphan.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Prepare the container
        run: |
          rustup component add clippy rustfmt
          rustup target add x86_64-pc-windows-msvc
          git config --global --add safe.directory '*'
          # Wine refuses a prefix under a home that belongs to another user.
          echo OPFORGE_LAB=/opt/opforge-lab >>"$GITHUB_ENV"

      - name: Run the checks and tests
        run: tests/run ${{ github.event_name == 'schedule' && '--slow' || '' }}

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories
