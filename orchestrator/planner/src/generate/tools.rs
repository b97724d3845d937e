//! Builds the project's own executables that generators run: for this machine, each in a build directory of its own.

use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_linkage::Kind;
use opforge_manifests::{Generator, Trace};
use opforge_toolchains::Target;

use super::Generation;
use crate::configuration::target_of;
use crate::diagnostic::Severity;
use crate::error::Error;
use crate::event::Event;
use crate::paths::Paths;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::session::BuildSession;
use crate::workspace::Workspace;
use crate::{plan, preflight};

pub(super) struct Tools(IndexMap<String, Tool>);

struct Tool {
    build_dir: Utf8PathBuf,
    program: Utf8PathBuf,
    /// All that its build made.
    artifacts: Vec<PathBuf>,
    /// In a dry run, some of that would be made again.
    is_outdated: bool,
}

impl Tools {
    /// As earlier builds left them.
    pub(super) fn as_built(generation: &Generation<'_>) -> Self {
        let (paths, generators) = (generation.paths, &generation.reached.generators);
        let tool = |name: &String| {
            let build_dir = paths.private("tools").join(name);
            let own = Paths::new(&paths.root, &build_dir, Target::host());
            let program = own.absolute(&own.artifact(name, Kind::Executable).unwrap_or_default());
            (name.clone(), Tool { build_dir, program, artifacts: Vec::new(), is_outdated: false })
        };
        Self(generators.iter().flat_map(|generator| &generator.tools).map(tool).collect())
    }

    pub(super) fn build(
        generation: &Generation<'_>,
        trace: &mut Trace,
        reporter: &mut Reporter<'_>,
    ) -> Result<Self, Error> {
        let mut tools = Self::as_built(generation);
        for (name, tool) in &mut tools.0 {
            let mut request =
                Request { target: None, names: vec![name.clone()], program: false, ..generation.request.clone() };
            request.wheel = None;
            request.build_dir = Some(tool.build_dir.clone().into());
            request.toolchain.take_if(|_| target_of(generation.request).is_ok_and(|target| target != Target::host()));
            let users = generation.reached.generators.iter().filter(|generator| generator.tools.contains(name));
            let waiting: Vec<String> =
                generation.waiting.iter().chain(users.map(|generator| &generator.name.value)).cloned().collect();
            // The outer build says all that there is to say of the manifest.
            let mut forward = |event: &Event| match event {
                Event::Artifact(_) => {}
                Event::Diagnostic(diagnostic) if diagnostic.severity < Severity::Error => {}
                _ => {
                    tool.is_outdated |= matches!(event, Event::Finished(..));
                    reporter.emit(event);
                }
            };
            let mut inner = Reporter::new(&mut forward);
            inner.read_from(request.started_in.as_deref());
            tool.artifacts = make(&request, &waiting, trace, &mut inner)?;
        }
        Ok(tools)
    }

    pub(super) fn program(&self, name: &str) -> Option<Utf8PathBuf> {
        self.0.get(name).map(|tool| tool.program.clone())
    }

    pub(super) fn libraries(&self, generator: &Generator) -> Vec<PathBuf> {
        generator.tools.iter().flat_map(|name| self.0[name].artifacts.clone()).collect()
    }

    pub(super) fn are_outdated(&self, generator: &Generator) -> bool {
        generator.tools.iter().any(|name| self.0[name].is_outdated)
    }
}

fn make(
    request: &Request,
    waiting: &[String],
    trace: &mut Trace,
    reporter: &mut Reporter<'_>,
) -> Result<Vec<PathBuf>, Error> {
    let mut session = BuildSession::new(&request.engine);
    let result = Workspace::open(request, Some(&mut session), waiting, trace, reporter).and_then(|workspace| {
        preflight::check(&workspace, reporter);
        reporter.stop_on_error()?;
        plan::build(&Arc::new(workspace), None, request, &mut session, reporter).map(|(_, outcome)| outcome)
    });
    let read = result.iter().flat_map(|outcome| &outcome.inputs).cloned().chain(session.take_sources());
    for sources in read {
        for (path, exists) in sources.iter() {
            let is_made = request.build_dir.as_ref().is_some_and(|own| path.starts_with(own));
            if let Some(path) = Utf8Path::from_path(&path).filter(|_| !is_made) {
                if exists { &mut trace.files } else { &mut trace.others }.insert(path.to_owned());
            }
        }
    }
    Ok(result?.artifacts().iter().map(|artifact| artifact.path().to_owned()).collect())
}
