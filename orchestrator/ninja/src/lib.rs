//! Runs build.ninja files on the engine's dispatcher: ninja 1.13's language, options, tools, logs and wording.
//!
//! A run loads a `manifest` and the `logs`, a `scan` finds what must run by ninja's rules and by further `staleness` checks,
//! and `execute` runs that. Paths and commands are bytes throughout.

mod arguments;
mod cache;
mod command;
mod depfile;
mod disk;
mod dyndep;
mod error;
mod execute;
mod flag;
mod getopt;
mod graph;
mod lock;
mod logs;
mod manifest;
mod names;
mod options;
mod paths;
mod run;
mod scan;
mod show_includes;
mod status;
mod targets;
mod tools;
mod view;

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

pub use cache::{CachePolicy, Cacheable, Caching};
pub use error::Error;
pub use view::{BuildFile, Footprint, Statement};

/// What the rest of opforge provides. Each is called only if an option asks for it.
#[derive(Clone, Copy)]
pub struct Services {
    pub caching: fn() -> Result<Caching, String>,
    /// Writes the trace of a build that began at that instant, and returns the summary to print.
    pub report_timings: fn(PathBuf, Instant, &[opforge_engine::Span]) -> std::io::Result<String>,
}

/// Does what ninja does with these arguments, which follow the program's name. It is a whole program: it prints,
/// changes the current directory, and handles signals.
///
/// # Safety
///
/// No other thread may be running, since it changes the environment.
pub unsafe fn main(arguments: Vec<OsString>, services: Services) -> ExitCode {
    // SAFETY: the caller vouches that no other thread runs, and the default action of a signal needs no handler.
    unsafe {
        lock::mark_descendants();
        #[cfg(unix)]
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
    let arguments: Vec<_> = arguments.into_iter().map(OsString::into_encoded_bytes).collect();
    let code = options::Options::read(&arguments).and_then(|read| match read {
        ControlFlow::Continue(options) => {
            let caching = options.caches.then(services.caching).transpose().map_err(Error::fatal)?;
            run::run(&options, caching, services)
        }
        ControlFlow::Break(code) => Ok(code),
    });
    let code = match status::LOST_OUTPUT.get() {
        Some(error) if matches!(code, Ok(0)) => Err(Error::fatal(format!("cannot write to standard output: {error}"))),
        _ => code,
    };
    let code = code.inspect_err(status::print_error).unwrap_or(1);
    // A command's code may need more than a byte on Windows.
    u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from)
}
