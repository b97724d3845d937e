//! Chores for developers: `cargo xtask CHORE`. Each is one module.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "a chore reports on the terminal")]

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

struct Chore {
    name: &'static str,
    usage: &'static str,
    run: fn(&[String]) -> Result,
}

const CHORES: &[Chore] = &[
    #[cfg(target_os = "linux")]
    Chore { name: "bench", usage: bench::USAGE, run: bench::run },
    Chore { name: "bench-chain", usage: bench_chain::USAGE, run: bench_chain::run },
    Chore { name: "bench-memory", usage: bench_memory::USAGE, run: bench_memory::run },
    Chore { name: "mutations", usage: mutations::USAGE, run: mutations::run },
    Chore { name: "scan-accuracy", usage: scan_accuracy::USAGE, run: scan_accuracy::run },
    Chore { name: "scan-dump", usage: scan_dump::USAGE, run: scan_dump::run },
    Chore { name: "scan-fuzz", usage: scan_fuzz::USAGE, run: scan_fuzz::run },
    #[cfg(unix)]
    Chore { name: "stress", usage: stress::USAGE, run: stress::run },
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(chore) = CHORES.iter().find(|chore| arguments.first().is_some_and(|name| name == chore.name)) else {
        for chore in CHORES {
            eprintln!("cargo xtask {} {}\n", chore.name, chore.usage);
        }
        eprintln!("{}", sources::USAGE);
        return ExitCode::from(2);
    };
    match (chore.run)(&arguments[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
