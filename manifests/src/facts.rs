//! What conditions can ask about compilers and toolkits. The caller answers, and only for the names that a manifest uses.

use std::cmp::Ordering;

use crate::condition::{self, Scope, Variable};
use crate::entries::Entry;
use crate::problem::Span;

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

/// A condition whose outcome rests on an assumed fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    pub name: String,
    pub span: Span,
    /// A build could go on without the tool, and give a wrong result.
    pub is_risky: bool,
    /// The import whose table it stands in.
    pub(crate) import: Option<String>,
}

impl Assumption {
    pub(crate) fn new(name: &str, span: &Span, entry: &Entry<'_>) -> Self {
        let tool = name.split('.').next().unwrap_or(name);
        let section = entry.path[0].value.as_str();
        // A key such as `cuda.flags` serves only compiles that fail without the tool. An option's default cannot be
        // guarded by another option, so it must do without.
        let group = entry.path.len().checked_sub(2).map(|index| entry.path[index].value.as_str());
        let is_named_so = entry.path.len() == 3 && !matches!(section, "defaults");
        let is_for_tool = group == Some(tool) && !is_named_so;
        Self {
            name: name.to_owned(),
            span: span.clone(),
            is_risky: !is_for_tool && section != "options",
            import: entry.path.get(1).filter(|_| section == "import").map(|name| name.value.clone()),
        }
    }
}

/// The facts that any condition names.
pub(crate) fn gather(entries: &[Entry<'_>], ask: &mut dyn FnMut(&str) -> Fact) -> Scope {
    let mut facts = Scope::new();
    let conditions = entries.iter().flat_map(|entry| &entry.conditions);
    for word in conditions.flat_map(|condition| condition::words(&condition.value)) {
        if NAMES.contains(&word) && !facts.contains_key(word) {
            facts.insert(word.to_owned(), Variable::Fact(ask(word)));
        }
    }
    facts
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
