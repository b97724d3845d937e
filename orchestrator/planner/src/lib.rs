//! Configures a build and runs it: reads the manifest, finds imports, runs generators, checks for hazards, and makes the
//! engine's actions. [`pipeline`] has the stages in their order.
//!
//! The types that the crate `opforge` exports from here are a stable API, but for their `doc(hidden)` members.

mod action_kind;
mod advice;
pub mod baseline;
pub mod caching;
mod check;
pub mod clean;
mod component;
pub mod configuration;
mod configure;
pub mod diagnostic;
mod environment;
pub mod error;
pub mod event;
mod event_adapter;
mod generate;
pub mod imports;
mod left_to_loader;
pub mod outcome;
mod ownership;
pub mod paths;
pub mod pipeline;
pub mod plan;
pub mod preflight;
pub mod python;
pub mod report;
pub mod reporter;
pub mod request;
pub mod scanned;
pub mod session;
pub mod timings;

mod tool_paths;
pub mod workspace;
