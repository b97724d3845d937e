//! Staleness checks beyond ninja's mtimes: any change to a file, to a tool or to its variables, a file that a tool
//! reads unreported, and a new header that shadows another.

mod directories;
mod files;
mod programs;
pub(crate) mod search;
mod shadows;
mod unreported;

pub(crate) use files::Observation;
pub(crate) use programs::Programs;
pub(crate) use unreported::{UnreportedLists, unreported};
