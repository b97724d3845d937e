//! End-to-end tests: opforge drives real toolchains, and what it builds is run.

mod check;
mod command_line;
mod cuda;
mod cycles;
mod hazards;
mod install;
mod layering;
mod layouts;
mod linking;
mod microsoft;
mod quoting;
mod real_code;
mod support;
mod sycl;
mod workflow;
