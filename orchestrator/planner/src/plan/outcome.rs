//! What a build that succeeded tells its caller.

use std::time::Duration;

use opforge_engine::Sources;
use opforge_manifests::Program;

use crate::outcome::{Artifact, Outcome, Test};
use crate::workspace::Workspace;

/// With `program`, the one executable that was asked for is noted.
pub(super) fn of(workspace: &Workspace, artifacts: Vec<Artifact>, program: bool, inputs: Vec<Sources>) -> Outcome {
    let paths = &workspace.paths;
    let tests = workspace.project.tests.iter().cloned().filter_map(|test| {
        let (program, is_built) = match test.program {
            Program::Executable(name) => (artifacts.iter().find(|artifact| artifact.name == name)?.path.clone(), true),
            Program::Other(path) if path.contains(['/', '\\']) => {
                (paths.absolute(&test.directory.join(path)).into(), false)
            }
            Program::Other(name) => (name.into(), false),
        };
        Some(Test {
            name: test.name,
            program,
            is_built,
            arguments: test.arguments,
            environment: [("OPFORGE_BUILD_DIR".to_owned(), paths.build_dir().into())]
                .into_iter()
                .chain(test.environment)
                .collect(),
            directory: test.directory.into(),
            expected: test.expected,
            timeout: Duration::from_secs(test.seconds),
        })
    });
    let tests = tests.collect();
    let program = program.then(|| workspace.layout.nodes[workspace.wanted[0]].name.clone());
    Outcome::new(artifacts, program, tests, inputs)
}
