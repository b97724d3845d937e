//! The settings of a compile that a manifest, the scanner and the toolchains share.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Macro {
    /// What follows `-D`: `NAME`, `NAME=VALUE` or `NAME(x)=VALUE`.
    Define(String),
    /// What follows `-U`.
    Undefine(String),
}

impl Macro {
    /// In gcc's style.
    pub fn flag(&self) -> String {
        match self {
            Self::Define(define) => format!("-D{define}"),
            Self::Undefine(name) => format!("-U{name}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SyclOptions {
    /// The C++ compiler does the host pass.
    pub foreign_host: bool,
    /// Whether the headers of `pch` may be precompiled. No command depends on it.
    pub precompile: bool,
    pub targets: Vec<String>,
    /// Intel GPUs to compile for ahead of time.
    pub devices: Vec<String>,
    /// For the compiler that makes a device's machine code.
    pub backend_flags: Vec<String>,
    pub passes: Passes,
    pub flags: Vec<String>,
    pub link_flags: Vec<String>,
}

/// For CUDA or HIP.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GpuOptions {
    /// For CUDA, in nvcc's spelling.
    pub archs: Vec<String>,
    pub rdc: bool,
    pub shared_runtime: bool,
    pub flags: Vec<String>,
    pub link_flags: Vec<String>,
    pub passes: Passes,
}

/// Flags for one pass of a compile that has two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passes {
    pub host: Vec<String>,
    pub device: Vec<String>,
}

/// Programs that run the compiler which is named after them.
pub const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
