//! The projects in examples/. tests/install.sh has those that are Cargo packages.

mod attention;
mod cython;
mod ggml;
mod profiler;

/// A folder that tests/lab installed.
fn lab(folder: &str) -> String {
    format!("{}/{folder}", std::env::var("OPFORGE_LAB").expect("tests/lab/env.sh sets this"))
}
