#!/usr/bin/env bash
# Installs opforge outside the checkout, from a git URL and from the packaged crates, and runs an example with each.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# One target folder, so that the dependencies are built once.
export CARGO_TARGET_DIR=$scratch/target

runs_the_example() {
  local root=$1 output
  mkdir "$root/example"
  git -C "$repository" archive HEAD:examples/hello-ops | tar -x -C "$root/example"
  output=$(cd "$root/example" && "$root/bin/opforge" run)
  if [ "$output" != $'4 ops registered\nscaled: 2 4 6 8\nmean square: 30' ]; then
    printf 'opforge in %s printed:\n%s\n' "$root" "$output" >&2
    exit 1
  fi
}

cd "$scratch"
cargo install --quiet --debug --locked --root "$scratch/from-git" \
  --git "file://$repository" --rev "$(git -C "$repository" rev-parse HEAD)" opforge
runs_the_example "$scratch/from-git"

# The crates are not on a registry, so each one's unpacked archive stands in for its published version.
cargo package --quiet --manifest-path "$repository/Cargo.toml" --workspace --exclude xtask --no-verify --allow-dirty
patches=()
for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -xzf "$archive"
  folder=$(basename "$archive" .crate)
  if [ "${folder%-*}" = opforge ]; then
    main=$folder
  else
    patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/$folder'")
  fi
done
cargo install --quiet --debug --root "$scratch/from-crates" "${patches[@]}" --path "$main"
runs_the_example "$scratch/from-crates"
echo 'opforge installs and runs from git and from its crates'
