//! The promise that a build which exits 0 equals a clean one, held against edits, crashes and scarce resources.

#![cfg(target_os = "linux")]

mod crashes;
mod generators;
mod headers;
mod limits;
mod memory;
mod observed;
mod pool;
mod stale;
mod stored_graph;
mod user_files;

use opforge_tests as support;
