//! The objects of one link: the project's own, patched where the plan says so, and the generated ones.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_engine::Graph;
use opforge_linkage::patch::Patch;
use opforge_linkage::{Abi, Binary, Plan, Role, write};
use opforge_toolchains::{Compile, Invocation};

use super::actions::add_action;
use super::builtin::Builtin;
use super::compile::DEVICE_ARCHIVE;
use super::link_files::LinkFile;
use super::{Context, Planner};
use crate::component::Component;
use crate::diagnostic::{Failure, Fallible, failure};
use crate::event::ActionKind;

impl Planner<'_, '_> {
    /// Returns them in the order in which their initialisers should run.
    pub(super) fn add_link_objects(
        &self,
        graph: &mut Graph,
        component: &Component,
        plan: &Plan,
        binary: &Binary,
    ) -> Fallible<Vec<Utf8PathBuf>> {
        let context = &self.context;
        let device = binary.parts.iter().filter_map(|&node| self.device_objects.get(&component.nodes[node])).flatten();
        let (merged, device): (Vec<_>, Vec<_>) =
            device.cloned().partition(|path| self.merged_objects.contains_key(path));
        // A device object registers its kernels, which the other initialisers may launch.
        let (archives, device): (Vec<_>, Vec<_>) =
            device.into_iter().partition(|path| path.as_str().ends_with(DEVICE_ARCHIVE));
        let mut objects: IndexSet<Utf8PathBuf> = device.into_iter().collect();
        // A source that two parts list, with the same options, is one object.
        let mut seen = IndexSet::new();
        for &(part, index) in &binary.objects {
            let node = component.nodes[part];
            let object = &context.objects[node][index];
            if !seen.insert(object) {
                continue;
            }
            let patches = binary.patches.get(&(part, index));
            // An output that holds the host code of its objects takes the place of the first.
            if let Some(holder) = merged.iter().find(|path| self.merged_objects[*path].contains(object)) {
                if patches.is_some() {
                    return Err(merged_too_early(binary));
                }
                objects.insert(holder.clone());
                continue;
            }
            objects.insert(match patches.and_then(|patches| Some((patches, context.compiles(node).nth(index)?))) {
                Some((patches, compile)) => {
                    context.add_patched(graph, binary, compile, patches.iter().cloned().collect())?
                }
                None => object.clone(),
            });
        }
        objects.extend(archives);
        objects.extend(context.add_assembly(graph, plan, binary)?);
        objects.extend(context.add_startup_code(graph, binary)?);
        Ok(objects.into_iter().collect())
    }
}

impl Context {
    fn add_patched(
        &self,
        graph: &mut Graph,
        binary: &Binary,
        compile: Compile<'_>,
        patches: Vec<Patch>,
    ) -> Fallible<Utf8PathBuf> {
        let name = compile.object.file_name().unwrap_or("");
        let side_file = |infix: &str| self.workspace.paths.side_file(&binary.name, &format!(".{infix}{name}"));
        let mut original = compile.object.to_owned();
        if self.toolchain.makes_bitcode(compile.language, compile.options) {
            original = side_file("native.");
            let invocation = self.toolchain.lower_bitcode_for_link(compile, &original)?;
            self.add_assemble(graph, binary, invocation, compile.object, &original)?;
        }
        let patched = side_file("");
        let builtin = Builtin::ForLink(LinkFile::Patched(original.clone(), patches));
        self.add_builtin(graph, &binary.name, &builtin, Some(&original), &patched)?;
        Ok(patched)
    }

    /// Adds the placeholders of an ELF front, the jumps of forwarded exports, or the lazy imports of a mingw body.
    fn add_assembly(&self, graph: &mut Graph, plan: &Plan, binary: &Binary) -> Fallible<Option<Utf8PathBuf>> {
        let text = match (self.workspace.layout.abi, binary.role) {
            (Abi::Linux, Role::Front(_)) => write::filter_assembly(&binary.exports),
            (Abi::Linux, _) if !binary.forwarded.is_empty() => {
                write::forwarding_assembly(&binary.forwarded, self.workspace.target.arch)
            }
            (Abi::Mingw, Role::Body) if binary.needs.iter().any(|need| need.deferred) => {
                let needs = binary.needs.iter().filter(|need| need.deferred && !need.symbols.is_empty());
                write::delay_assembly(needs.map(|need| {
                    (self.file_name(&plan.binaries[need.binary]), need.symbols.iter().map(String::as_str).collect())
                }))
            }
            _ => return Ok(None),
        };
        let [source, object] = [".s", ".o"].map(|suffix| self.workspace.paths.side_file(&binary.name, suffix));
        self.add_builtin(graph, &binary.name, &Builtin::Write(text.into_bytes()), None, &source)?;
        self.add_assemble(graph, binary, self.toolchain.assemble(&source, &object)?, &source, &object)?;
        Ok(Some(object))
    }

    /// Adds the generated C of a body and of a runner, and then the report to a runner, which must be the binary's
    /// last initialiser.
    fn add_startup_code(&self, graph: &mut Graph, binary: &Binary) -> Fallible<Vec<Utf8PathBuf>> {
        let workspace = &self.workspace;
        let (abi, extension) = (workspace.layout.abi, workspace.target.object_extension());
        let side_file = |suffix: String| workspace.paths.side_file(&binary.name, &suffix);
        let mut sources = Vec::new();
        if abi == Abi::Linux && binary.role == Role::Body {
            sources.push(("frames", write::BODY_SOURCE.to_owned()));
        }
        if let Some(runner) = &binary.runner {
            sources.push(("runner", write::runner_source(runner, abi)));
        }
        let mut objects = Vec::new();
        for (name, text) in sources {
            let [source, object] = ["c", extension].map(|extension| side_file(format!(".{name}.{extension}")));
            self.add_builtin(graph, &binary.name, &Builtin::Write(text.into_bytes()), None, &source)?;
            self.add_assemble(graph, binary, self.toolchain.compile_glue(&source, &object)?, &source, &object)?;
            objects.push(object);
        }
        if let Some(runner) = &binary.reports_to {
            let object = side_file(format!(".report.{extension}"));
            let builtin = Builtin::ForLink(LinkFile::Report(runner.clone(), workspace.target.arch, abi));
            self.add_builtin(graph, &binary.name, &builtin, None, &object)?;
            objects.push(object);
        }
        Ok(objects)
    }

    fn add_assemble(
        &self,
        graph: &mut Graph,
        binary: &Binary,
        invocation: Invocation,
        input: &Utf8Path,
        output: &Utf8Path,
    ) -> Fallible<()> {
        let action = self.command(graph, invocation, [input], [output]);
        add_action(graph, ActionKind::Assemble, &binary.name, action).map(drop)
    }
}

fn merged_too_early(binary: &Binary) -> Box<Failure> {
    let message = format!(
        "`{}` needs other symbols in its HIP objects to behave as when merged, and its device link makes them one",
        binary.name
    );
    let help = "turn `hip.rdc` off for it, or merge its family by making its `kind` `\"object\"`";
    failure("toolchain", message, help)
}
