//! A part of a compile or of a device link, to be run as an action of its own.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::intent::Invocation;
use crate::reports::HeaderReport;

/// Compilers that find this in `PWD` name their directory by it, with every driver and every host compiler behind one,
/// and on a server's machine too. So it stands in for the checkout's path.
pub const HERE: &str = "/proc/self/cwd";

/// Why a compile or a device link is left to its own command.
pub type Declined = &'static str;

#[derive(Clone, Default)]
pub struct Stage {
    /// For progress. A stage with no name is too short to be shown.
    pub name: String,
    /// To be run in this order. Their programs are inputs too.
    pub commands: Vec<Vec<String>>,
    /// Further arguments of the last command, which turn on colour.
    pub color: Vec<String>,
    /// Where the last command's standard output goes.
    pub stdout: Option<Utf8PathBuf>,
    pub inputs: Vec<Utf8PathBuf>,
    pub outputs: Vec<Utf8PathBuf>,
    /// To be written first.
    pub files: Vec<(Utf8PathBuf, Vec<u8>)>,
    /// Side products that are of no use afterwards.
    pub scratch: Vec<Utf8PathBuf>,
    pub work: StageWork,
    /// Files and directories whose place does not decide the result. `None` if the result is not worth caching.
    pub movable: Option<Vec<Utf8PathBuf>>,
    /// Its time and memory in bytes, until it has run once.
    pub guess: (Duration, u64),
}

#[derive(Clone, Default)]
pub enum StageWork {
    /// It reads its inputs and nothing else.
    #[default]
    Plain,
    /// It reads this source, and lists the headers in one of its outputs.
    Pass(Utf8PathBuf, HeaderReport),
    /// It writes this table of device images. Their files are to be packed into its output.
    Split(Utf8PathBuf),
}

impl Stage {
    /// A driver's whole command, for a probe that reads no header.
    pub fn of_driver(driver: Invocation, input: Utf8PathBuf, output: &Utf8Path) -> Self {
        Self {
            commands: vec![driver.argv],
            inputs: [input].into_iter().chain(driver.tools).collect(),
            outputs: vec![output.to_owned()],
            files: driver.files,
            scratch: driver.headers.iter().map(|report| report.path().to_owned()).collect(),
            movable: Some(output.parent().map(Utf8Path::to_owned).into_iter().collect()),
            ..Self::default()
        }
    }
}

pub(crate) fn guess(seconds: f64, mebibytes: u64) -> (Duration, u64) {
    (Duration::from_secs_f64(seconds), mebibytes << 20)
}
