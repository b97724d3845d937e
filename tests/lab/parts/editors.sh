# shellcheck shell=bash
# What reads a build's compile_commands.json and its debug information.

debian_packages clangd-19 gdb
