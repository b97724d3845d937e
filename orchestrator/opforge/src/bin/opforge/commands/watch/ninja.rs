//! Watching a build.ninja: the drop-in is run anew for each build.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use opforge::Event;
use opforge_engine::Cancel;
use opforge_ninja::BuildFile;
use opforge_watch::{Tree, WatchSet, Watcher};

use super::post_build::{PostBuild, wait_or_end};
use super::{Arguments, begin, stopped};
use crate::arguments::{MessageFormat, Options};
use crate::printing::say;
use crate::{Output, json};

/// Files that change during this many builds in a row are taken to be outputs that nobody declared.
const ECHOES: usize = 3;

pub(super) fn run(arguments: &Arguments, options: &Options, interrupted: Arc<AtomicBool>) -> ExitCode {
    let (directory, cancel) = (std::env::current_dir().unwrap_or_default(), Cancel(interrupted));
    let mut watcher = Watcher::new(&directory, arguments.poll, Cancel::default());
    let targets = arguments.names.iter().map(OsString::from).collect();
    let mut dependencies = Dependencies { directory, targets, sources: BTreeSet::new(), outputs: BTreeSet::new() };
    let (mut changed, mut echoes) = (Vec::new(), 0);
    let is_json = options.message_format == MessageFormat::Json;
    watcher
        .follow(dependencies.watch_set(true))
        .inspect(|reason| say(&format!("warning: polling for changes: {reason}")));
    loop {
        begin(&changed, arguments, options);
        if is_json {
            json::Json.event(&Event::Changed(changed.clone()));
        }
        watcher.begin();
        let success = ninja(&dependencies.targets, options, &cancel)
            && (!arguments.test || ninja(&["test".into()], options, &cancel));
        watcher.follow(dependencies.watch_set(success));
        if is_json {
            json::finished(success);
        }
        let is_outdated = watcher.has_changes();
        let _post_build = (success && !is_outdated).then(|| PostBuild::start(&arguments.command, |_| None, options));
        let Some(next) = watcher.wait(&cancel, |_| {}) else { return stopped(options) };
        echoes = if is_outdated && next == changed { echoes + 1 } else { usize::from(is_outdated) };
        for path in next.iter().filter(|_| echoes == ECHOES) {
            say(&format!("warning: {} changes during every build, and is no longer followed", path.display()));
            dependencies.outputs.insert(path.clone());
        }
        if echoes == ECHOES {
            watcher.follow(dependencies.watch_set(success));
        }
        changed = next;
    }
}

fn ninja(targets: &[OsString], options: &Options, cancel: &Cancel) -> bool {
    let start = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("ninja").args(options.resources.for_ninja());
        command.args(options.verbose.then_some("-v")).args(options.dry_run.then_some("-n")).arg("--").args(targets);
        if options.message_format == MessageFormat::Json {
            command.stdout(std::io::stderr());
        }
        command.spawn()
    };
    let child = start().inspect_err(|error| say(&format!("error: cannot start the build: {error}")));
    child.ok().and_then(|child| wait_or_end(child, false, || cancel.is_set())).is_some_and(|status| status.success())
}

struct Dependencies {
    directory: PathBuf,
    targets: Vec<OsString>,
    sources: BTreeSet<PathBuf>,
    outputs: BTreeSet<PathBuf>,
}

impl Dependencies {
    fn watch_set(&mut self, has_succeeded: bool) -> WatchSet {
        // What cannot be read has been reported by the build, and the sources from before still stand.
        let file = BuildFile::load(&self.directory, "build.ninja".as_ref()).ok();
        if let Some(footprint) = file.and_then(|file| file.footprint(&self.targets).ok()) {
            self.sources = footprint.sources.into_iter().collect();
            self.outputs.extend(footprint.generated);
        }
        self.sources.insert(self.directory.join("build.ninja"));
        let sources = || self.sources.difference(&self.outputs).filter(|path| !path.is_dir());
        let files = sources().map(|path| (Arc::from(&**path), path.exists())).collect();

        // A new source may match one of CMake's globs, and a compile that fails has listed no headers.
        let is_description =
            |path: &&PathBuf| ["CMakeLists.txt", "meson.build", "build.ninja"].iter().any(|name| path.ends_with(name));
        let roots: BTreeSet<&Path> = sources().filter(is_description).filter_map(|path| path.parent()).collect();
        let tops = roots.iter().filter(|root| !root.ancestors().skip(1).any(|above| roots.contains(above)));
        let has_globs = self.directory.join("CMakeFiles/VerifyGlobs.cmake").exists();
        let tree = |root: &&Path| Tree {
            directory: root.to_path_buf(),
            depth: usize::MAX,
            matches: Box::new(opforge_base::is_code),
            only_while_idle: true,
        };
        WatchSet { files, trees: tops.filter(|_| has_globs || !has_succeeded).map(tree).collect(), ignored: None }
    }
}
