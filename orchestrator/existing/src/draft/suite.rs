//! The tests that CTest or Meson would run.

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use opforge_base::NodeId;
use opforge_base::paths::normalise;
use serde::Deserialize;

use crate::project::Project;
use crate::{cmake, meson_info};

/// Properties that change nothing of what a test does.
const HARMLESS: [&str; 4] = ["_BACKTRACE_TRIPLES", "LABELS", "TIMEOUT", "COST"];

/// The target that it runs, with its arguments; `None` if it is more than that.
pub(super) type Test = Option<(NodeId, Vec<String>)>;

/// By name.
pub(super) fn find(project: &Project) -> IndexMap<String, Test> {
    #[derive(Deserialize)]
    struct MesonTest {
        name: String,
        cmd: Vec<String>,
        workdir: Option<String>,
        env: std::collections::BTreeMap<String, String>,
    }
    let run = |command: &[String]| {
        let (program, arguments) = command.split_first()?;
        let program = normalise(program.as_ref()).ok()?;
        Some((project.targets.position(|target| target.file == program)?, arguments.to_vec()))
    };
    let mut tests = IndexMap::<String, Test>::new();
    for test in meson_info::<Vec<MesonTest>>(&project.directory, "intro-tests").unwrap_or_default() {
        let is_plain = test.workdir.is_none() && test.env.keys().all(|name| name.ends_with("PATH"));
        tests.insert(test.name, run(&test.cmd).filter(|_| is_plain));
    }
    let (mut directories, mut next): (indexmap::IndexSet<Utf8PathBuf>, _) = ([project.directory.clone()].into(), 0);
    while let Some(directory) = directories.get_index(next).cloned() {
        next += 1;
        for (command, words) in cmake::read_words(&directory.join("CTestTestfile.cmake")) {
            match (command.as_str(), &words[..]) {
                ("subdirs", [inner]) => directories.extend(normalise(directory.join(inner).as_ref())),
                // With several configurations, each has a command under the one name.
                ("add_test", [name, command @ ..]) => {
                    let test = tests.entry(name.clone()).or_default();
                    *test = run(command).or(test.take());
                }
                ("set_tests_properties", [name, _, properties @ ..]) => {
                    let is_plain = properties.iter().step_by(2).all(|name| HARMLESS.contains(&name.as_str()));
                    if let Some(test) = tests.get_mut(name).filter(|_| !is_plain) {
                        *test = None;
                    }
                }
                _ => {}
            }
        }
    }
    tests
}
