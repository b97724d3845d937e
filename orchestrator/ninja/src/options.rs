//! What the command line has chosen, and the manifest and the job slots that follow from it.

use std::env;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use opforge_engine::Jobs;

use crate::error::{Error, Result, show};
use crate::manifest::{Manifest, cache, parse};
use crate::status::{Verbosity, inform, print_error, warn};

#[derive(Default)]
pub(crate) struct Options {
    pub directory: Option<Vec<u8>>,
    pub file: Vec<u8>,
    pub jobs: Option<NonZeroUsize>,
    pub failures_allowed: usize,
    /// 0 or less is no limit.
    pub load: f64,
    pub memory: Option<u64>,
    pub by_content: bool,
    pub caches: bool,
    pub reports_timings: bool,
    pub dry_run: bool,
    pub verbosity: Verbosity,
    pub explains: bool,
    pub keeps_depfiles: bool,
    pub keeps_response_files: bool,
    pub prints_times: bool,
    pub keeps_phony_cycles: bool,
    /// The name of the tool that `-t` asks for.
    pub tool: Option<&'static str>,
    /// The targets, or the tool's arguments.
    pub operands: Vec<Vec<u8>>,
}

impl Options {
    /// Prints its warnings. With `may_write`, a large one is kept for the next run.
    pub(crate) fn load_manifest(&self, may_write: bool) -> Result<Arc<Manifest>> {
        let manifest = match self.keeps_phony_cycles {
            true => parse(Path::new(""), &self.file, true)?,
            false => cache::load(&self.file, may_write)?,
        };
        for warning in manifest.warnings() {
            warn(show(warning));
        }
        Ok(Arc::new(manifest))
    }

    pub(crate) fn job_count(&self) -> NonZeroUsize {
        self.jobs.unwrap_or_else(|| {
            let cores = opforge_base::cores();
            cores.saturating_add(if cores.get() <= 2 { 1 } else { 2 })
        })
    }

    /// The job slots: those of make's jobserver if ninja would use it.
    pub(crate) fn slots(&self) -> Jobs {
        let own = || Jobs::fixed(self.job_count());
        let flags = env::var("MAKEFLAGS").ok().filter(|_| self.jobs.is_none() && !self.dry_run).unwrap_or_default();
        let words: Vec<_> = flags.split([' ', '\t']).filter(|word| !word.is_empty()).collect();
        let is_dry = words.first().is_some_and(|letters| !letters.starts_with('-') && letters.contains('n'));
        let auth = |word: &&'_ str| {
            word.strip_prefix("--jobserver-auth=").or(word.strip_prefix("--jobserver-fds=")).map(str::to_owned)
        };
        let Some(auth) = words.iter().rev().find_map(auth).filter(|_| !is_dry) else { return own() };
        let descriptors =
            auth.split_once(',').and_then(|(read, write)| read.parse::<i32>().ok().zip(write.parse::<i32>().ok()));
        let refusal = match (descriptors, auth.starts_with("fifo:")) {
            (Some((..0, _) | (_, ..0)), _) => return own(),
            (Some(_), _) => "Pipe-based protocol is not supported!",
            (None, true) if cfg!(windows) => "FIFO mode is not supported on Windows!",
            (None, false) if !cfg!(windows) => "Semaphore mode is not supported on Posix!",
            _ => {
                if self.verbosity != Verbosity::Quiet {
                    inform(format_args!("Jobserver mode detected: {flags}"));
                }
                return Jobs::named().unwrap_or_else(|error| {
                    print_error(&Error::of("Could not initialize jobserver", &error));
                    own()
                });
            }
        };
        warn(format_args!("Ignoring jobserver: {refusal} [{flags}]"));
        own()
    }
}
