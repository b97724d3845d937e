//! Turns the text of `opforge.toml` into a checked, expanded [`Project`].
//!
//! The steps are `document` (bytes to text), `entries` (TOML to dotted keys), `options` and `condition` (which keys
//! apply), `table` (types and merging) and `targets` (globs, families and usage requirements).

mod choices;
mod condition;
mod document;
mod entries;
mod family;
mod json_schema;
mod limits;
mod options;
mod problem;
mod profiles;
mod project;
mod schema;
mod sections;
mod settings;
mod sources;
mod table;
mod targets;
mod test_tables;
mod value;
mod variables;

pub use document::{Document, Location};
pub use json_schema::json_schema;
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
    /// Looks up an environment variable.
    pub variable: Option<fn(&str) -> Option<String>>,
}

/// Every platform name that a condition can test.
pub const PLATFORMS: &[&str] = &["windows", "linux", "msvc", "mingw", "x86_64", "aarch64"];

/// Checks and expands a manifest. On failure it returns every problem of the first step that found any.
pub fn load(document: &Document, selection: &Selection) -> Result<Project, Vec<Problem>> {
    let mut problems = Problems::default();
    let mut entries = entries::parse(document.text(), &mut problems);
    problems.check()?;
    let scope = options::resolve(&entries, selection, &mut problems);
    problems.check()?;
    variables::substitute(&mut entries, &scope, &mut problems);
    let sections = sections::read(&entries, &selection.profile, &scope, &mut problems);
    problems.check()?;
    let targets = targets::expand(&sections, document.directory(), &mut problems);
    problems.check()?;
    let tests = sections
        .tests
        .iter()
        .filter_map(|(name, table)| problems.take(test_tables::read(name, table, &targets)))
        .collect();
    let not_installed = sections
        .install
        .list("exclude")
        .iter()
        .filter_map(|name| problems.take(targets::named(name, &targets)))
        .flatten()
        .collect();
    problems.check()?;
    let (warnings, notes) = problems.into_remarks();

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
        debug: sections.debug,
        tests,
        not_installed,
        warnings,
        notes,
    })
}
