//! The hazards that the manifest alone shows, found before any tool starts.

mod files;
mod runtimes;

use crate::diagnostic::{Diagnostic, Severity};
use crate::python;
use crate::reporter::Reporter;
use crate::workspace::Workspace;

pub use files::{LONGEST_PATH, is_reserved};

pub fn check(workspace: &Workspace, reporter: &mut Reporter<'_>) {
    workspace.report(reporter, files::collisions(workspace));
    workspace.report(reporter, files::long_paths(workspace));
    workspace.report(reporter, runtimes::mismatches(workspace));
    workspace.report(reporter, opforge_linkage::declared_cycles(&workspace.layout));
    if let Some(problem) = python::torch_problem(workspace) {
        reporter.diagnose(Diagnostic::in_manifest(Severity::Error, "toolchain", problem, &workspace.document));
    }
    reporter.next_evidence();
}
