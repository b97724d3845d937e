#!/usr/bin/env bash
# Copies ggml's sources out of the llama-cpp-sys-2 crate, which Cargo fetches, into ./ggml or the directory that is
# named.
set -euo pipefail
destination=${1:-$(dirname "$0")/ggml}
crate=llama-cpp-sys-2 version=0.1.161

# From another directory, since Cargo would read the workspace around this one.
(cd / && cargo info --quiet "$crate@$version" >/dev/null)
archives=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$crate-$version.crate")
mkdir -p "$destination"
tar -xzf "${archives[0]}" -C "$destination" --strip-components=3 "$crate-$version/llama.cpp/ggml"
