//! Writes opforge's findings in the formats that other tools and people read. Every function is pure.
//!
//! - [`Graph`]: the library graph, as JSON, DOT or one HTML page.
//! - [`sarif()`]: diagnostics, for code scanning.
//! - [`page`] and [`summary`]: what `opforge explain` prints.

mod dot;
mod fingerprint;
mod graph;
mod html;
mod pages;
mod sarif;
mod uri;

pub use fingerprint::{fingerprint, subjects};
pub use graph::{Edge, Evidence, Graph, Kind, Library};
pub use pages::{codes, page, summary};
pub use sarif::{Finding, Severity, sarif, sarif_with_baseline};
