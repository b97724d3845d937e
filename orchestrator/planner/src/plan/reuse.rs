//! Offers compiles and device links to the caches.

use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::Action;
use opforge_toolchains::Language;

use super::Context;
use super::actions::{also_report, command_of};
use super::headers::Subject;
use super::precompile::Precompile;
use crate::caching::allow_reuse;

impl Subject {
    /// Lets the compile be reused, and has it report where it looked for headers in vain. It has no `object` if it
    /// serves a precompiled header, which holds its own path and so cannot be moved.
    pub(super) fn track(self, action: &mut Action, object: Option<&Utf8Path>) {
        let subject = Arc::new(self);
        let Some(command) = command_of(action) else { return };
        let objects = object.iter().map(ToString::to_string).collect();
        let Context { texts, toolchain, .. } = &*subject.context;
        allow_reuse(command, objects, Some(subject.clone()), texts, toolchain.is_wrapped(subject.language));
        let is_sycl = subject.language == Language::Sycl;
        if let Some(object) = object.filter(|_| is_sycl && subject.options.sycl.precompile) {
            command.fast_path = Some(Box::new(Precompile { subject: subject.clone(), object: object.to_owned() }));
        }
        // The record must be the same whichever way the object was made.
        let own =
            is_sycl.then(|| [object.map(Utf8Path::to_owned), Some(subject.context.workspace.paths.precompiled())]);
        also_report(action, move |disk, _, discovered| {
            let is_under = |path: &PathBuf, start: &Utf8PathBuf| {
                path.to_str().is_some_and(|path| path.trim_start_matches("./").starts_with(start.as_str()))
            };
            discovered.read.retain(|path| !own.iter().flatten().flatten().any(|start| is_under(path, start)));
            subject.context.add_places_searched(disk, subject.compile(), discovered)
        });
    }
}

impl Context {
    /// For an action that reads only objects. The output comes first.
    pub(super) fn allow_reuse<'a>(
        &self,
        action: &mut Action,
        language: Language,
        objects: impl Iterator<Item = &'a Utf8PathBuf>,
    ) {
        if let Some(command) = command_of(action) {
            allow_reuse(
                command,
                objects.map(Utf8PathBuf::to_string).collect(),
                None,
                &self.texts,
                self.toolchain.is_wrapped(language),
            );
        }
    }
}
