//! The ninja drop-in, beside ninja.

#![cfg(target_os = "linux")]

mod cache;
mod callers;
mod concurrency;
mod fixture;
mod language;
mod logs;
mod random;
mod shadows;
mod stale;
mod tools;
mod unreported;

use opforge_tests as support;
