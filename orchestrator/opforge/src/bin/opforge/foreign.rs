//! `--from`: the options for an existing CMake or Meson build.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct Foreign {
    /// For `check`, `graph` and `init`: read this CMake or Meson build directory, in place of a manifest
    #[arg(long, value_name = "BUILD_DIR", global = true)]
    pub from: Option<PathBuf>,
}
