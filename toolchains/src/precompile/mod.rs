//! Precompiles the headers of `pch`, and changes a compile to use them.

mod cxx;
mod stages;
mod sycl;

use camino::Utf8PathBuf;

use crate::intent::Invocation;
pub use cxx::CxxPrecompilation;
pub use stages::{may_come_late, preamble};
pub use sycl::{PrecompiledStages, SyclPrecompilation};

/// Compilers that find this in `PWD` name their directory by it, with every driver and every host compiler behind one,
/// and on a server's machine too. So it stands in for the checkout's path. A debugger reads it as its own directory.
pub const HERE: &str = "/proc/self/cwd";

/// One action of precompiling a set of headers.
pub struct Piece {
    pub name: &'static str,
    /// How many times it goes through the headers, which is most of its work.
    pub readings: u32,
    /// To be run before the invocation's own command.
    pub earlier: Vec<Vec<String>>,
    pub invocation: Invocation,
    /// Where its search for headers starts.
    pub source: Utf8PathBuf,
    pub inputs: Vec<Utf8PathBuf>,
    pub outputs: Vec<Utf8PathBuf>,
}
