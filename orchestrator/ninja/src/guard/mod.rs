//! Notices what ninja's dates do not: any change to a file, to a tool or to its variables, and a header that shadows.

mod directives;
mod files;
mod folders;
mod programs;
mod search;
mod shadows;

pub(crate) use files::Observation;
pub(crate) use programs::Programs;
pub(crate) use search::{Search, places_meant};
