//! What conditions can ask about compilers and toolkits. The caller answers, and only for the names that a manifest uses.

use std::cmp::Ordering;

pub(crate) const NAMES: [&str; 11] = [
    "c.family",
    "c.version",
    "cxx.family",
    "cxx.version",
    "sycl.version",
    "cuda.version",
    "hip.version",
    "rocm.version",
    "mkl.version",
    "python.version",
    "torch.version",
];

#[derive(Clone, Debug)]
pub struct Fact {
    pub value: String,
    /// The tool is missing or could not be asked.
    pub is_assumed: bool,
}

impl Fact {
    /// For a tool whose version is not known.
    pub fn newer_than_any() -> Self {
        Self { value: u64::MAX.to_string(), is_assumed: true }
    }
}

/// Empty for a version.
pub(crate) fn choices(name: &str) -> &'static [&'static str] {
    if name.ends_with(".family") { &["gcc", "clang", "clang-cl", "cl"] } else { &[] }
}

/// By as many numbers as `bound` has, so that 12.8.93 equals 12.8. `None` if `bound` is not a version.
pub(crate) fn compare_versions(version: &str, bound: &str) -> Option<Ordering> {
    let bound: Vec<u64> = bound.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let leading = |part: &str| part.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    let numbers = version.split('.').map_while(leading).chain(std::iter::repeat(0));
    Some(numbers.take(bound.len()).cmp(bound))
}
