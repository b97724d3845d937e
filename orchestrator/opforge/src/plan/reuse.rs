//! Offers compiles and device links to the caches.

use std::sync::Arc;

use camino::Utf8PathBuf;
use opforge_engine::Action;

use super::Context;
use super::actions::{also_report, command_of};
use super::headers::Subject;
use crate::caching::allow_reuse;

impl Subject {
    /// Lets the compile into `object` be reused, and has it report where it looked for headers in vain.
    pub(super) fn track(self, action: &mut Action, object: String) {
        let subject = Arc::new(self);
        if let Some(command) = command_of(action) {
            allow_reuse(command, vec![object], Some(subject.clone()), &subject.context.texts);
        }
        also_report(action, move |disk, _, discovered| {
            subject.context.add_places_searched(disk, subject.compile(), discovered)
        });
    }
}

impl Context {
    /// For an action that reads only objects. The output comes first.
    pub(super) fn allow_reuse<'a>(&self, action: &mut Action, objects: impl Iterator<Item = &'a Utf8PathBuf>) {
        if let Some(command) = command_of(action) {
            allow_reuse(command, objects.map(Utf8PathBuf::to_string).collect(), None, &self.texts);
        }
    }
}
