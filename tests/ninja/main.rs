//! The ninja drop-in, beside ninja.

#![cfg(target_os = "linux")]

mod cache;
mod callers;
mod concurrency;
#[allow(dead_code, reason = "its projects are manifests")]
#[path = "../faults/rig.rs"]
mod faults;
mod language;
mod logs;
mod random;
mod rig;
mod shadows;
mod stale;
#[path = "../e2e/support/mod.rs"]
mod support;
mod tools;
mod unreported;
