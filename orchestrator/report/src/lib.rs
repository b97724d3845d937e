//! Writes opforge's findings in the formats that other tools and people read. Every function is pure.
//!
//! - [`Graph`]: the library graph, as JSON, DOT or one HTML page.
//! - [`page`] and [`summary`]: what `opforge explain` prints.

mod dot;
mod graph;
mod html;
mod pages;

pub use graph::{Edge, Evidence, Graph, Kind, Library};
pub use pages::{codes, page, summary};
