//! End-to-end tests: opforge drives real toolchains, and what it builds is run.

mod layouts;
mod support;
