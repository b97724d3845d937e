//! Who defines and who uses each symbol, the graph of libraries that follows, its hazards, and what each exports.
//!
//! Everything here is a pure function. [`read`] turns bytes into [`Symbols`], [`plan`] turns those and a [`Layout`]
//! into a [`Plan`], and [`write`] turns a plan's exports into the files that linkers take. [`patch`]
//! changes an object's symbols where no option of a linker will do. [`audit`] looks at links that another tool makes.

mod audit;
mod binding;
mod diagnostic;
mod dlls;
mod export_file;
mod exports;
mod graph;
mod groups;
mod hazards;
mod homes;
mod layout;
mod link_order;
mod names;
mod odr;
mod outside;
mod overrides;
pub mod patch;
mod plan;
mod planning;
pub mod read;
mod resolution;
mod resolve;
mod sharing;
mod startup;
mod structure;
mod symbols;
pub mod write;

pub use audit::{Audit, Crossing, Provider, audit};
pub use diagnostic::{Code, Diagnostic, Place, Severity, list, list_users};
pub use export_file::ExportFile;
pub use graph::reachable;
pub use hazards::MOST_EXPORTS;
pub use layout::{Abi, Cycles, Dependency, Exports, Kind, Layout, Node};
pub use names::{is_mangled, last_identifier, qualified, readable, scanned_name};
pub use outside::{Caller, Outside};
pub use plan::{Binary, Edge, Export, Need, Plan, Role, Runner};
pub use planning::{declared_cycles, declared_edges, plan};
pub use structure::{ByUnit, Part, Structure, Unit, UnitId};
pub use symbols::{Binding, Class, Definition, Hook, InlineDefinition, Kernel, Reference, Startup, Symbols};
