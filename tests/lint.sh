#!/usr/bin/env bash
# The format, lint and type checks. Needs the tools of tests/lab on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --workspace --all-targets --locked -- -D warnings
cargo clippy --package opforge --no-default-features --locked -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --package opforge --no-deps --locked
shellcheck -x .ci/run tests/run tests/windows/run tests/*.sh tests/*/*.sh examples/*/*.sh tests/lab/*/*.sh
(cd tests/stand-ins && ruff check && ruff format --check && mypy)
npm --silent --prefix orchestrator/report/viewer run types
npm --silent --prefix orchestrator/report/viewer run lint
