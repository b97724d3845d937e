//! The projects in examples/. tests/install.sh has those that are Cargo packages.

mod attention;
mod cython;
mod ggml;
mod profiler;

/// A directory that tests/lab installed.
fn lab(directory: &str) -> String {
    format!("{}/{directory}", std::env::var("OPFORGE_LAB").expect("tests/lab/env.sh sets this"))
}
