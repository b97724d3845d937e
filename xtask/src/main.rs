//! Chores for developers: `cargo xtask CHORE`. Each is one module.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "a chore reports on the terminal")]

mod scan_accuracy;
mod scan_dump;
mod scan_fuzz;
mod sources;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Chore {
    name: &'static str,
    usage: &'static str,
    run: fn(&[String]) -> Result,
}

const CHORES: &[Chore] = &[
    Chore { name: "scan-accuracy", usage: scan_accuracy::USAGE, run: scan_accuracy::run },
    Chore { name: "scan-dump", usage: scan_dump::USAGE, run: scan_dump::run },
    Chore { name: "scan-fuzz", usage: scan_fuzz::USAGE, run: scan_fuzz::run },
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(chore) = CHORES.iter().find(|chore| arguments.first().is_some_and(|name| name == chore.name)) else {
        CHORES.iter().for_each(|chore| eprintln!("cargo xtask {} {}\n", chore.name, chore.usage));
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
