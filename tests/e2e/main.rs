//! End-to-end tests: opforge drives real toolchains, and what it builds is run.

mod check;
mod command_line;
mod cuda;
mod cycles;
mod embed;
mod examples;
mod existing;
mod generated;
mod guides;
mod hazards;
mod install;
mod layering;
mod layouts;
mod link_lines;
mod linking;
mod manifest;
mod microsoft;
mod namesakes;
mod precompiled;
mod quoting;
mod real_code;
mod regressions;
mod stages;
mod sycl;
mod timings;
mod vendors;
mod watch;
mod workflow;

use opforge_tests as support;
