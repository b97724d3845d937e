//! `check --from` and `init --from`.
