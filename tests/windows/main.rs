//! opforge.exe on the machine that `run` lays out under Wine, with no developer prompt and no tool on PATH.

#![cfg(windows)]

mod discovery;
mod examples;
mod fixture;
mod ninja;
mod nvcc;
mod paths;
mod processes;
mod watch;

use opforge_tests as support;
