//! Builds again whenever a file is saved.
//!
//! A save first starts its compile from the graph that is in memory. While that runs, the whole build is done as ever,
//! looking at every file, and adopts the compile. So a lost or wrong event can delay a result, but never spoil it.

mod round;
mod watch_set;

use std::path::PathBuf;
use std::sync::Arc;

use opforge_base::{Disk, RealDisk};
use opforge_engine::Cancel;
use opforge_planner::diagnostic::{Diagnostic, Severity};
use opforge_planner::error::Error;
use opforge_planner::event::Event;
use opforge_planner::outcome::Outcome;
use opforge_planner::pipeline;
use opforge_planner::reporter::Reporter;
use opforge_planner::session::BuildSession;
use opforge_planner::workspace::Workspace;
use opforge_watch::Watcher;

use crate::builder::Build;
use round::Round;
use watch_set::Dependencies;

/// A build that is done again at each change, from [`Build::watch`]. Each item is the result of one build.
///
/// Saves that come during a build become part of it, and end only the actions that they outdate. A change that alters
/// nothing gives no item and no event. The items end when the flag of [`Build::cancel_on`] is set. Between items the
/// build directory is not locked, and changes are remembered.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// let write = |name: &str, text: &str| std::fs::write(directory.path().join(name), text);
/// write("opforge.toml", "[library.answer]\nsources = ['*.c']")?;
/// write("answer.c", "int answer(void) { return 41 }")?;
///
/// let mut watch = opforge::Build::new(directory.path()).watch();
/// assert!(watch.next().unwrap().is_err());
/// write("answer.c", "int answer(void) { return 42; }")?;
/// assert!(watch.next().unwrap()?.artifact("answer").is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Watch {
    build: Build,
    poll: bool,
    session: BuildSession,
    state: State,
    /// The summary of the last result that was given.
    shown: Option<String>,
}

enum State {
    New,
    Watching(Box<(Watcher, Dependencies)>),
    Over,
}

impl Build {
    /// Builds, and builds again whenever something that the build depends on changes. It needs the `watch` feature.
    pub fn watch(&self) -> Watch {
        let mut build = self.clone();
        build.request.engine.supersede = Cancel::default();
        Watch { session: BuildSession::new(&build.request.engine), build, poll: false, state: State::New, shown: None }
    }
}

impl Watch {
    /// Looks at the files a few times a second, for network mounts and others that give no events. Where the system
    /// refuses a watch, that happens unasked.
    pub fn poll(self, poll: bool) -> Self {
        Self { poll, ..self }
    }

    /// As [`Iterator::next`], calling `on_event` on this thread. The first event is [`Event::Changed`].
    pub fn next_with(&mut self, mut on_event: impl FnMut(&Event)) -> Option<Result<Outcome, Error>> {
        loop {
            let mut round = Round::new(&mut on_event, self.shown.is_none());
            let result = self.build_until_quiet(&mut round);
            self.session.leave();
            let result = result?;
            let words = round.sum_up(&result);
            if round.is_announced() || self.shown.as_ref() != Some(&words) {
                round.announce();
                self.shown = Some(words);
                return Some(result);
            }
        }
    }

    fn build_until_quiet(&mut self, round: &mut Round<'_>) -> Option<Result<Outcome, Error>> {
        let Self { build, session, state, .. } = self;
        let mut must_wait = !matches!(state, State::New);
        if !must_wait {
            let Some(dependencies) = Dependencies::new(build) else {
                *state = State::Over;
                return Some(build.run_with(|event| round.tell(event)));
            };
            let mut watcher =
                Watcher::new(dependencies.root.as_ref(), self.poll, build.request.engine.supersede.clone());
            follow(&mut watcher, dependencies.watch_set(None), round);
            *state = State::Watching(Box::new((watcher, dependencies)));
        }
        let State::Watching(watching) = state else { return None };
        let (watcher, dependencies) = &mut **watching;
        loop {
            if std::mem::replace(&mut must_wait, true) {
                let mut started_on = None;
                let changed = watcher.wait(&build.request.engine.cancel, |saved: &[PathBuf]| {
                    round.add_causes(saved);
                    // What went wrong here will go wrong again in the build, which reports it.
                    if !saved.iter().any(|path| dependencies.shapes_graph(path)) {
                        started_on = Some(saved.to_vec());
                        let _ = session.start_speculatively(saved, &mut Reporter::new(&mut |event| round.tell(event)));
                    }
                })?;
                round.add_causes(&changed);
                dependencies.count_echoes(&changed);
                if started_on != Some(changed) {
                    session.retry_failures();
                }
            }
            watcher.begin();
            session.begin();
            let mut tell = |event: &Event| round.tell(event);
            let mut reporter = Reporter::new(&mut tell);
            let earlier = session.workspace.clone();
            // What is worth watching is learned by configuring.
            let result = match earlier {
                Some(_) => pipeline::run(&build.request, session, &mut reporter),
                None => pipeline::configure_and_run(&build.request, session, &mut reporter).map(|(_, outcome)| outcome),
            };
            if result.is_err() {
                let _ = session.drain(&dependencies.root, &mut reporter);
            }
            if build.request.engine.cancel.is_set() {
                return None;
            }
            dependencies.learn(session, &result);
            follow(watcher, dependencies.watch_set(Some(&result)), round);
            if !watcher.has_changes() {
                let is_own =
                    |workspace: &&Arc<Workspace>| earlier.as_ref().is_none_or(|old| !Arc::ptr_eq(old, workspace));
                if result.is_ok() || !session.workspace.as_ref().filter(is_own).is_some_and(|it| has_lost_a_source(it))
                {
                    dependencies.idle_since = Some(RealDisk.now());
                    return Some(result);
                }
                must_wait = false;
            }
        }
    }
}

/// Whether a source was deleted after its glob had matched it. In a directory that was not yet watched, no event tells of
/// that.
fn has_lost_a_source(workspace: &Workspace) -> bool {
    let mut sources = workspace.layout.nodes.keys().flat_map(|node| workspace.sources(node));
    !workspace.lacks_sources && sources.any(|(path, _)| !workspace.paths.absolute(path).is_file())
}

fn follow(watcher: &mut Watcher, watch_set: opforge_watch::WatchSet, round: &mut Round<'_>) {
    if let Some(reason) = watcher.follow(watch_set) {
        let help = "on Linux, raise fs.inotify.max_user_watches or max_user_instances with sysctl";
        round.warn(Diagnostic::new(Severity::Warning, "io", format!("polling for changes: {reason}"), help));
    }
}

impl Iterator for Watch {
    type Item = Result<Outcome, Error>;

    /// The first call builds at once. Each other waits for a change.
    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(|_| {})
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Watch").field("build", &self.build).finish_non_exhaustive()
    }
}
