//! The options that say how much of the machine a build may use.

use clap::Args;
use opforge::{Build, Jobserver};

#[derive(Args)]
pub(crate) struct Resources {
    /// Run this many actions at once [default: the jobserver's, or one for each core]
    #[arg(short, long, value_name = "N", global = true)]
    jobs: Option<usize>,
    /// Keep the running tools within this much memory, such as 12G or 500M [default: what the machine can spare]
    #[arg(long, value_name = "SIZE", value_parser = size, global = true)]
    memory: Option<u64>,
    /// Keep going until this many actions fail; 0 never stops
    #[arg(short, long, value_name = "N", default_value_t = 1, global = true)]
    keep_going: usize,
}

impl Resources {
    pub(crate) fn for_ninja(&self) -> impl Iterator<Item = String> {
        self.jobs.map(|jobs| format!("-j{jobs}")).into_iter().chain([format!("-k{}", self.keep_going)])
    }

    pub(crate) fn apply(&self, build: Build, jobserver: Option<Jobserver>) -> Build {
        let build = jobserver.into_iter().fold(build.keep_going(self.keep_going), Build::jobserver);
        let build = self.memory.into_iter().fold(build, Build::memory);
        self.jobs.into_iter().fold(build, Build::jobs)
    }
}

/// Bytes, from a number and a unit. Units count in 1024s, as memory does.
fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_uppercase();
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit);
    let bytes = number.parse::<f64>().ok().zip(power).map(|(number, power)| number * 1024f64.powi(power as i32));
    // `--memory 16` is a slip for `16G`, and would silently run one action at a time.
    let bytes = bytes.map(|bytes| bytes as u64).filter(|&bytes| bytes >= 1 << 20);
    bytes.ok_or_else(|| "write a size of at least 1M, such as 12G or 500M".to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_take_a_unit() {
        let sizes = ["12G", "1.5gb", "500 MiB", "2097152"].map(super::size);
        assert_eq!(sizes, [12 << 30, 3 << 29, 500 << 20, 2 << 20].map(Ok));
        assert!(["16", "G", "-1G", "4X", ""].iter().all(|text| super::size(text).is_err()));
    }
}
