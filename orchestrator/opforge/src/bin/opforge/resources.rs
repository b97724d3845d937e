//! The options that say how much of the machine a build may use.

use clap::Args;
use opforge::{Build, Jobserver};

#[derive(Args)]
pub(crate) struct Resources {
    /// Run this many actions at once [default: the jobserver's, MAX_JOBS, or one for each core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<usize>,
    /// Keep the running tools within this much memory, such as 12G or 500M [default: what the machine can spare]
    #[arg(long, value_name = "SIZE", value_parser = opforge_engine::parse_size, global = true)]
    memory: Option<u64>,
    /// Keep going until this many actions fail; 0 never stops
    #[arg(short, long, value_name = "N", default_value_t = 1, global = true)]
    keep_going: usize,
}

impl Resources {
    pub(crate) fn for_ninja(&self) -> impl Iterator<Item = String> {
        let memory = self.memory.map(|bytes| format!("--memory={bytes}"));
        self.jobs.map(|jobs| format!("-j{jobs}")).into_iter().chain(memory).chain([format!("-k{}", self.keep_going)])
    }

    pub(crate) fn apply(&self, build: Build, jobserver: Option<Jobserver>) -> Build {
        let jobs = self.jobs.or_else(|| max_jobs().filter(|_| jobserver.is_none()));
        let build = jobserver.into_iter().fold(build.keep_going(self.keep_going), Build::jobserver);
        let build = self.memory.into_iter().fold(build, Build::memory);
        jobs.into_iter().fold(build, Build::jobs)
    }
}

/// PyTorch's variable. As there, anything but a number is ignored.
fn max_jobs() -> Option<usize> {
    std::env::var("MAX_JOBS").ok()?.trim().parse().ok()
}
