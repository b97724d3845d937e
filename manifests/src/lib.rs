//! Turns the text of `opforge.toml` into a checked, expanded [`Project`].
//!
//! The steps are `document` (bytes to text), `entries` (TOML to dotted keys), `options` and `condition` (which keys
//! apply), `table` (types and merging) and `targets` (globs, families and usage requirements).

mod condition;
mod document;
mod entries;
mod family;
mod limits;
mod options;
mod problem;
mod project;
mod schema;
mod sections;
mod settings;
mod sources;
mod table;
mod targets;
mod value;

pub use document::{Document, Location};
pub use problem::{Problem, Span, Spanned, suggest};
pub use project::*;

use problem::Problems;

/// What the caller chose, and so what conditions are tested against.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `NAME=VALUE` pairs, in the order given.
    pub options: Vec<(String, String)>,
    pub profile: String,
    /// The names in [`PLATFORMS`] that hold for the target.
    pub platforms: Vec<&'static str>,
}

/// Every platform name that a condition can test.
pub const PLATFORMS: &[&str] = &["windows", "linux", "msvc", "mingw", "x86_64", "aarch64"];

/// Checks and expands a manifest. On failure it returns every problem of the first step that found any.
pub fn load(document: &Document, selection: &Selection) -> Result<Project, Vec<Problem>> {
    let mut problems = Problems::default();
    let entries = entries::parse(document.text(), &mut problems);
    problems.check()?;
    let scope = options::resolve(&entries, selection, &mut problems);
    problems.check()?;
    let sections = sections::read(&entries, &scope, &mut problems);
    problems.check()?;
    let targets = targets::expand(&sections, document.directory(), &mut problems);
    problems.check()?;

    let text = |key| sections.project.text(key).map(|text| text.value.clone()).filter(|text| !text.is_empty());
    let cycles = match sections.link.text("cycles").map(|text| text.value.as_str()) {
        Some("merge") => Cycles::Merge,
        Some("error") => Cycles::Error,
        _ => Cycles::Link,
    };
    Ok(Project {
        name: text("name").unwrap_or_else(|| document.directory().file_name().unwrap_or("project").to_owned()),
        version: text("version"),
        targets,
        link_flags: sections.defaults.list("link-flags").iter().map(|flag| flag.value.clone()).collect(),
        cycles,
        infer: sections.link.switch("infer").unwrap_or(true),
        host_first: sections.link.switch("host-first").unwrap_or(true),
        deny: sections.diagnostics.list("deny").to_vec(),
        allow: sections.diagnostics.list("allow").to_vec(),
        warnings: problems.into_warnings(),
    })
}
