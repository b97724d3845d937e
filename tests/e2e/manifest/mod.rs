//! The manifest's imports, generators, flags and toolchains.

mod cmake;
mod editors;
mod files;
mod flags;
mod generators;
mod hip;
mod imports;
mod kernels;
mod languages;
mod packages;
mod toolchains;
mod toolkits;

use crate::support::*;

fn in_lab(directory: &str) -> String {
    format!("{}/{directory}", std::env::var("OPFORGE_LAB").expect("tests/lab/env.sh sets OPFORGE_LAB"))
}

pub(crate) fn with_rocm(project: Project) -> Project {
    project.with("ROCM_PATH", in_lab("rocm"))
}

/// What a program prints, which must succeed.
#[track_caller]
fn shell(project: &Project, line: &str) -> String {
    Run::of(project.tool("sh").args(["-ec", line])).expect(0).stdout
}

const NOTHING: [&str; 0] = [];
