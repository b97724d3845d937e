//! Notices what ninja's dates do not: any change to a file, to a tool or to its variables, and a header that shadows.

mod directories;
mod files;
mod programs;
pub(crate) mod search;
mod shadows;
mod unreported;

pub(crate) use files::Observation;
pub(crate) use programs::Programs;
pub(crate) use unreported::{UnreportedLists, unreported};
