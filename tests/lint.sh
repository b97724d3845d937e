#!/usr/bin/env bash
# The format, lint and type checks. Needs the tools of tests/lab on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --workspace --all-targets --locked -- -D warnings
cargo clippy --package opforge --no-default-features --locked -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --package opforge --no-deps --locked
# With the crates of every platform at hand, the audit asks no server.
cargo fetch --locked --quiet
cargo deny --frozen check --hide-inclusion-graph bans licenses sources
actionlint .github/workflows/*.yml
shellcheck -x .ci/run tests/run tests/*/run tests/*.sh tests/*/*.sh examples/*/*.sh tests/lab/*/*.sh
ruff check --config tests/stand-ins/pyproject.toml tests/lab
ruff format --check --config tests/stand-ins/pyproject.toml tests/lab
mypy --strict --config-file= --python-executable "$OPFORGE_LAB/rattler/bin/python" tests/lab/conda.py
(cd tests/stand-ins && ruff check && ruff format --check && mypy)
ruff check
ruff format --check
mypy --python-executable "$OPFORGE_LAB/python/bin/python"
npm --silent --prefix orchestrator/report/viewer run types
npm --silent --prefix orchestrator/report/viewer run lint
