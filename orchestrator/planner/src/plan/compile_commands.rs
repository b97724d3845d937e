//! Writes `compile_commands.json`, for editors and linters.

use std::collections::hash_map::Entry as Slot;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use opforge_base::{Disk, Hasher, RealDisk};
use opforge_engine::{Action, Graph};
use opforge_toolchains::{self as toolchains, Compile, track};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::actions::add_action;
use super::builtin::Builtin;
use super::{Context, Planner};
use crate::diagnostic::{Diagnostic, Fallible, Severity, failure};
use crate::event::ActionKind;
use crate::ownership::may_replace_compile_commands;
use crate::workspace::Workspace;

/// Raise it when the same compiles get other entries.
const FORMAT: &str = "clangd 1";

impl Planner<'_, '_> {
    pub(super) fn add_compile_commands(&mut self, graph: &mut Graph) -> Fallible<()> {
        let context = &self.context;
        let paths = &context.workspace.paths;
        let path = paths.absolute(&paths.compile_commands());
        if !may_replace_compile_commands(path.as_ref()) {
            let help = "move it away, or choose another `--build-dir`, to get one for this build";
            self.reporter.diagnose(Diagnostic::new(Severity::Note, "io", refusal(track(&path).as_ref()), help));
            return Ok(());
        }
        // An object's name is the hash of its command.
        let objects = context.objects.iter().flatten().map(|object| object.as_str());
        let key = Hasher::default().field(FORMAT).field(paths.root.as_str()).list(objects).finish();
        let builtin = Builtin::CompileCommands { key };
        let action = context.runner.builtin(graph, &builtin, Vec::new(), &path);
        // It goes first, since it is wanted most when the build fails.
        add_action(graph, ActionKind::Plan, "compile_commands.json", Action { cost: Duration::MAX, ..action }).map(drop)
    }
}

/// Writes the file with no build: to `path`, or else where clangd looks by itself. Returns where that is.
pub(crate) fn write(workspace: &Arc<Workspace>, path: Option<&Path>, is_dry: bool) -> Fallible<PathBuf> {
    let paths = &workspace.paths;
    let path = path.map_or_else(|| paths.absolute("build/compile_commands.json".into()).into(), Path::to_owned);
    if !may_replace_compile_commands(&path) {
        return Err(failure("io", refusal(&path), "move it away, or name another file with `--output`"));
    }
    let context = Context::new(workspace, None, workspace.toolchain(), &workspace.needed(), Vec::new(), false)?;
    let bytes = text(&context)?;
    // A link to a build's own copy stays a link.
    let real = path.canonicalize().or_else(|_| std::path::absolute(&path))?;
    if !is_dry && !RealDisk.read(&real).is_ok_and(|old| old == bytes) {
        RealDisk.write(&real, &bytes)?;
    }
    Ok(path)
}

fn refusal(path: &Path) -> String {
    format!("{} was not written by opforge, and is left as it is", path.display())
}

/// An entry for each compile that clangd can read.
pub(super) fn text(context: &Context) -> Result<Vec<u8>, toolchains::Error> {
    let paths = &context.workspace.paths;
    let (mut commands, mut objects, mut entries) = (FxHashMap::default(), FxHashSet::default(), Vec::new());
    for Compile { language, source, object, options } in context.all_compiles() {
        if !language.is_c_family() || !objects.insert(object) {
            continue;
        }
        let command = match commands.entry((std::ptr::from_ref(options), language)) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => slot.insert(context.toolchain.editor_command(language, options)?),
        };
        entries.push(json!({
            "directory": paths.root,
            "file": paths.absolute(source),
            "output": paths.absolute(object),
            "arguments": command.arguments(source, object),
        }));
    }
    Ok(format!("{:#}\n", serde_json::Value::from(entries)).into_bytes())
}
