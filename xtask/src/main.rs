//! Tasks for developers: `cargo xtask TASK`. Each is one module.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "a task reports on the terminal")]

#[cfg(target_os = "linux")]
mod bench;
mod bench_chain;
mod bench_memory;
mod mutations;
mod processes;
mod scan_accuracy;
mod scan_dump;
mod scan_fuzz;
mod sources;
#[cfg(unix)]
mod stress;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Task {
    name: &'static str,
    usage: &'static str,
    run: fn(&[String]) -> Result,
}

const TASKS: &[Task] = &[
    #[cfg(target_os = "linux")]
    Task { name: "bench", usage: bench::USAGE, run: bench::run },
    Task { name: "bench-chain", usage: bench_chain::USAGE, run: bench_chain::run },
    Task { name: "bench-memory", usage: bench_memory::USAGE, run: bench_memory::run },
    Task { name: "mutations", usage: mutations::USAGE, run: mutations::run },
    Task { name: "scan-accuracy", usage: scan_accuracy::USAGE, run: scan_accuracy::run },
    Task { name: "scan-dump", usage: scan_dump::USAGE, run: scan_dump::run },
    Task { name: "scan-fuzz", usage: scan_fuzz::USAGE, run: scan_fuzz::run },
    #[cfg(unix)]
    Task { name: "stress", usage: stress::USAGE, run: stress::run },
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(task) = TASKS.iter().find(|task| arguments.first().is_some_and(|name| name == task.name)) else {
        for task in TASKS {
            eprintln!("cargo xtask {} {}\n", task.name, task.usage);
        }
        eprintln!("{}", sources::USAGE);
        return ExitCode::from(2);
    };
    match (task.run)(&arguments[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
