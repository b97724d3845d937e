//! Writes `compile_commands.json`, for editors and linters.

use std::time::Duration;

use indexmap::IndexMap;
use opforge_engine::{Action, Graph, Hasher};
use serde_json::json;

use super::builtin::Builtin;
use super::{Context, Planner};
use crate::diagnostic::Fallible;
use crate::event::ActionKind;

impl Planner<'_, '_> {
    pub(super) fn add_compile_commands(&mut self, graph: &mut Graph) -> Fallible<()> {
        let context = self.context.clone();
        let paths = &self.context.workspace.paths;
        // An object's name is the hash of its command.
        let mut key = Hasher::default();
        key.field(paths.root.as_str()).list(context.objects.iter().flatten().map(|object| object.as_str()));
        let builtin = Builtin::CompileCommands { key: key.finish() };
        let action = context.runner.builtin(graph, &builtin, Vec::new(), &paths.compile_commands());
        // It goes first, since it is wanted most when the build fails.
        self.add(graph, ActionKind::Plan, "compile_commands.json", Action { cost: Duration::MAX, ..action }).map(drop)
    }
}

pub(super) fn text(context: &Context) -> Result<Vec<u8>, String> {
    let paths = &context.workspace.paths;
    let compiles = (0..context.objects.len()).flat_map(|node| context.compiles(node));
    let entries = compiles.filter_map(|compile| {
        let invocation = context.toolchain.compile(compile).ok()?;
        let entry = json!({
            "directory": paths.root,
            "file": paths.absolute(compile.source),
            "output": paths.absolute(compile.object),
            "arguments": invocation.unfolded.unwrap_or(invocation.argv),
        });
        Some((compile.object, entry))
    });
    let entries: Vec<_> = entries.collect::<IndexMap<_, _>>().into_values().collect();
    serde_json::to_vec_pretty(&entries).map_err(|error| error.to_string())
}
