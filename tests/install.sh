#!/usr/bin/env bash
# Builds and tests the examples that use opforge as a library. With --slow it then installs opforge outside the
# checkout, from a git URL and from the packaged crates, and runs an example with each.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# One target directory, so that the dependencies are built once.
export CARGO_TARGET_DIR=$scratch/target
# As for build scripts and what they use, which can then share it too.
export CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0
export OPFORGE_CACHE_DIR=$scratch/cache OPFORGE_REMOTE=

# prints EXPECTED COMMAND...
prints() {
  local output
  output=$("${@:2}")
  if [[ $output != *"$1"* ]]; then
    printf '%s in %s printed:\n%s\n' "${*:2}" "$PWD" "$output" >&2
    exit 1
  fi
}

runs_the_example() {
  local root=$1
  mkdir "$root/example"
  git -C "$repository" archive HEAD:examples/hello-ops | tar -x -C "$root/example"
  (cd "$root/example" && prints $'4 ops registered\nscaled: 2 4 6 8\nmean square: 30' "$root/bin/opforge" run)
}

# With the versions of the dependencies that have been built already.
enter() {
  cd "$1"
  cp "$repository/Cargo.lock" .
}

runs_the_build_script() (
  enter "$1"
  prints '[4.0, 0.25, 9.0]' cargo run --quiet
  prints '1 passed' cargo test --quiet --test kernels
  prints 'Fresh pointwise' sh -c 'cargo build --verbose 2>&1'
)

cd "$scratch"
revision=$(git -C "$repository" rev-parse HEAD)
runs_the_build_script "$repository/examples/cargo-build-script"

enter "$repository/examples/cargo-xtask"
export VECTORS_KERNELS=$scratch/kernels
prints 'op-lerp uses op-axpy' cargo xtask check
prints "$VECTORS_KERNELS/lib/libop-lerp.so" cargo xtask
prints '1 passed' cargo test --quiet --test kernels

mkdir "$scratch/outside"
git -C "$repository" archive HEAD:examples/cargo-build-script | tar -x -C "$scratch/outside"
sed -i "s|path = \"[^\"]*\"|git = \"file://$repository\", rev = \"$revision\"|" "$scratch/outside/Cargo.toml"
runs_the_build_script "$scratch/outside"
echo 'opforge builds kernels from an xtask, and from a build script inside and outside the checkout'

[[ ${1:-} == --slow ]] || exit 0
cd "$scratch"
cargo install --quiet --debug --locked --root "$scratch/from-git" --git "file://$repository" --rev "$revision" opforge
runs_the_example "$scratch/from-git"

# The crates are not on a registry, so each one's unpacked archive stands in for its published version.
cargo package --quiet --manifest-path "$repository/Cargo.toml" --workspace --exclude xtask --exclude 'opforge-test*' \
  --no-verify --allow-dirty
patches=()
for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -xzf "$archive"
  directory=$(basename "$archive" .crate)
  if [ "${directory%-*}" = opforge ]; then
    main=$directory
  else
    patches+=(--config "patch.crates-io.${directory%-*}.path='$scratch/$directory'")
  fi
done
cargo install --quiet --debug --root "$scratch/from-crates" "${patches[@]}" --path "$main"
runs_the_example "$scratch/from-crates"
echo 'opforge installs and runs from git and from its crates'
