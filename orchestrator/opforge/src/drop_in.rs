//! What the ninja drop-in shares with opforge's own builds: the user's cache, and the report of `--timings`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use opforge_base::{Disk, RealDisk};
use opforge_engine::{self as engine, Scope, Span};
use opforge_ninja::{CachePolicy, Cacheable, Caching, Services};
use opforge_planner::caching::flags::{Flags, processor};
use opforge_planner::caching::{Cache, Texts};
use opforge_planner::timings::Timings;
use opforge_toolchains::named_files;

/// The whole of the program `opforge-ninja`. It is no part of the API.
///
/// # Safety
///
/// No other thread may be running, since it changes the environment.
#[doc(hidden)]
pub unsafe fn ninja_main(arguments: Vec<OsString>) -> ExitCode {
    // SAFETY: the caller's contract is the same.
    unsafe { opforge_ninja::main(arguments, Services { caching, report_timings }) }
}

fn caching() -> Result<Caching, String> {
    let directory = Cache::from_env().map_err(|error| error.diagnostics()[0].message.clone())?.directory();
    let cache =
        engine::Cache { local: directory.map(|directory| Arc::new(directory) as _), ..engine::Cache::default() };
    Ok(Caching { cache, policy: Box::new(Policy(Texts::default())) })
}

fn report_timings(path: PathBuf, began: Instant, spans: &[Span]) -> std::io::Result<String> {
    let timings = Timings::new(path, began, spans);
    RealDisk.write(timings.path(), timings.trace().as_bytes())?;
    Ok(timings.to_string())
}

struct Policy(Texts);

impl CachePolicy for Policy {
    fn of_arguments(&self, arguments: &[String]) -> Option<Cacheable> {
        let mut flags = Flags::default();
        for argument in arguments {
            flags.add(argument.as_bytes());
        }
        // That leaves the system's headers out of the depfile.
        let omits_headers = arguments.iter().any(|word| word.split(',').any(|part| part == "-MMD"));
        if flags.is_uncacheable || omits_headers || !named_files(arguments, &[], |_| None).is_empty() {
            return None;
        }
        let salt = if flags.is_native { Some(processor()?) } else { None };
        Some(Cacheable { has_debug_info: flags.names_directory, salt })
    }

    fn of_file(&self, directory: &Path, file: &Path) -> Scope {
        self.0.scope(&RealDisk, directory, file)
    }
}
