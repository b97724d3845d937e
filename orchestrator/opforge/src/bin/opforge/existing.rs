//! `--from`: the options for an existing CMake or Meson build.

use std::path::PathBuf;

use clap::Args;
use opforge::{Build, ExistingBuild};

use crate::arguments::{Command, refuse};

#[derive(Args)]
pub(crate) struct Existing {
    /// For `check`, `graph` and `init`: read this CMake or Meson build directory, in place of a manifest
    #[arg(long, value_name = "BUILD_DIR", global = true)]
    from: Option<PathBuf>,
    /// For `check --from`: write .def files and a CMake fragment with the missing edges
    #[arg(long, value_name = "DIR", global = true, requires = "from")]
    write_fixes: Option<PathBuf>,
    /// For `check --from`: fail unless this directory holds what --write-fixes would write
    #[arg(long, value_name = "DIR", global = true, requires = "from", conflicts_with = "write_fixes")]
    verify_fixes: Option<PathBuf>,
}

impl Existing {
    /// Ends the process if `command` has no use for an option that is given.
    pub(crate) fn require_use(&self, command: &Command) {
        let is_check = matches!(command, Command::Check(_));
        if !is_check && (self.write_fixes.is_some() || self.verify_fixes.is_some()) {
            refuse("only `check` takes --write-fixes and --verify-fixes".to_owned());
        }
        if self.from.is_some() && !is_check && !matches!(command, Command::Graph { .. } | Command::Init) {
            refuse(
                "only `check`, `graph` and `init` take --from; `opforge ninja -C DIR` builds a build.ninja".to_owned(),
            );
        }
    }

    pub(crate) fn open(&self, like: &Build) -> Option<ExistingBuild> {
        let existing = ExistingBuild::new(self.from.as_ref()?).like(like);
        let existing = self.write_fixes.iter().fold(existing, ExistingBuild::write_fixes);
        Some(self.verify_fixes.iter().fold(existing, ExistingBuild::verify_fixes))
    }
}
