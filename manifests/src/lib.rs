//! Turns the text of `opforge.toml`, or a [`Description`] in Rust, into a checked, expanded [`Project`].
//!
//! [`Manifest::read`] takes the steps `document` (bytes to text), `entries` and `includes` (TOML to dotted keys),
//! `options` and `condition` (which keys apply), `variables`, and `read_sections` with `table` (types and merging). The
//! caller then finds the imports and runs the generators that `reach` names, and [`Manifest::expand`] takes the step
//! `targets` (globs, families and usage requirements).

mod archs;
mod choices;
mod compiles;
mod condition;
mod declaration;
mod dependencies;
mod description;
mod document;
pub mod draft;
mod entries;
mod facts;
mod family;
mod format;
mod generators;
mod imports;
mod includes;
mod json_schema;
mod limits;
mod manifest;
mod matching;
mod matrix;
mod options;
mod pattern;
mod problem;
mod profiles;
mod project;
mod python;
mod reach;
mod read_sections;
mod schema;
mod sections;
mod settings;
mod sources;
mod span;
mod standard;
mod table;
mod targets;
mod test_tables;
mod toolchain_file;
mod trace;
mod tree;
mod unused;
mod value;
mod variables;

use camino::Utf8PathBuf;

pub use archs::is_cuda_arch;
pub use description::{Data, Description, Keys};
pub use document::Document;
pub use facts::Fact;
pub use generators::Generator;
pub use imports::{CmakePackage, Import, Supplied};
pub use json_schema::json_schema;
pub use manifest::Manifest;
pub use problem::{Assumption, Problem, suggest};
pub use project::*;
pub use reach::{Goal, Reached};
pub use span::{Location, Span, Spanned};
pub use toolchain_file::ToolchainFile;
pub use trace::Trace;
pub use tree::{Unmade, is_passed_over};

/// What the caller chose, and so what conditions are tested against.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `NAME=VALUE` pairs, in the order given.
    pub options: Vec<(String, String)>,
    pub profile: String,
    /// How the caller spells its choices.
    pub syntax: opforge_base::Syntax,
    /// The names in [`PLATFORMS`] that hold for the target.
    pub platforms: Vec<&'static str>,
    /// Looks up an environment variable.
    pub variable: Option<fn(&str) -> Option<String>>,
    /// The target's triple.
    pub target: String,
    /// Absolute, as is `generated`.
    pub build_dir: Utf8PathBuf,
    /// Where each generator has a directory of its name.
    pub generated: Utf8PathBuf,
}

/// Every platform name that a condition can test. A new one may be the name of someone's option, and so needs a new
/// manifest format.
pub const PLATFORMS: &[&str] = &["windows", "linux", "msvc", "mingw", "x86_64", "aarch64"];
