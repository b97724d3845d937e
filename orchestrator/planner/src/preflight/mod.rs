//! The hazards that the manifest alone shows, found before any tool starts.

mod files;
mod runtimes;

use crate::reporter::Reporter;
use crate::workspace::Workspace;

pub use files::{LONGEST_PATH, is_reserved};

pub fn check(workspace: &Workspace, reporter: &mut Reporter<'_>) {
    workspace.report(reporter, files::collisions(workspace));
    workspace.report(reporter, files::long_paths(workspace));
    workspace.report(reporter, runtimes::mismatches(workspace));
    workspace.report(reporter, opforge_linkage::declared_cycles(&workspace.layout));
    reporter.next_evidence();
}
