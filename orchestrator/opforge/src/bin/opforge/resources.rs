//! The options that say how much of the machine a build may use.

use clap::Args;
use opforge::{Build, Jobserver};

#[derive(Args)]
pub(crate) struct Resources {
    /// Run this many actions at once [default: the jobserver's, or one for each core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<usize>,
    /// Keep going until this many actions fail; 0 never stops
    #[arg(short, long, value_name = "N", default_value_t = 1, global = true)]
    keep_going: usize,
}

impl Resources {
    pub(crate) fn apply(&self, build: Build, jobserver: Option<Jobserver>) -> Build {
        let build = jobserver.into_iter().fold(build.keep_going(self.keep_going), Build::jobserver);
        self.jobs.into_iter().fold(build, Build::jobs)
    }
}
