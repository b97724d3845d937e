//! Who defines and who uses each symbol, the graph of libraries that follows, its hazards, and what each exports.
//!
//! Everything here is a pure function. [`read`] turns bytes into [`Symbols`], [`plan`] turns those and a [`Layout`]
//! into a [`Plan`], and [`write`] turns a plan's exports into the files that linkers take. [`audit`]
//! looks at links that another tool makes.

mod absorption;
mod audit;
mod diagnostic;
mod exports;
mod graph;
mod hazards;
mod layout;
mod names;
mod order;
mod planning;
pub mod read;
mod resolve;
mod structure;
mod symbols;
pub mod write;

pub use audit::{Audit, Crossing, Provider, audit};
pub use diagnostic::{Code, Diagnostic, Place, Severity, list};
pub use graph::reachable;
pub use layout::{Cycles, Dependency, Exports, Format, Kind, Layout, Node};
pub use names::{is_mangled, last_identifier, qualified, readable, scanned_name};
pub use planning::{Binary, Edge, Export, Need, Outside, Plan, Role, declared_cycles, declared_edges, plan};
pub use structure::{Part, Structure, Unit};
pub use symbols::{Binding, Class, Definition, Kernel, Reference, Symbols};
