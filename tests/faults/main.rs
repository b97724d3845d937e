//! The promise that a build which exits 0 equals a clean one, held against edits, crashes and scarce resources.

#![cfg(target_os = "linux")]

mod crashes;
mod generators;
mod headers;
mod limits;
mod memory;
mod observed;
mod pool;
mod rig;
mod stale;
mod stored_graph;
#[path = "../e2e/support/mod.rs"]
mod support;
mod user_files;
