//! The files that are generated for one link: its list of exports, what its users link against, and glue code.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::Graph;
use opforge_linkage::write;
use opforge_linkage::{Binary, Export, Format, Kind, Plan, Role};
use opforge_toolchains::Link;

use super::Planner;
use super::builtin::Builtin;
use crate::diagnostic::Fallible;
use crate::event::ActionKind;

impl Planner<'_, '_> {
    /// Adds the .def file, version script or dynamic list, if the binary has one.
    pub(super) fn add_export_list(
        &mut self,
        graph: &mut Graph,
        plan: &Plan,
        binary: &Binary,
    ) -> Fallible<Option<Utf8PathBuf>> {
        let workspace = self.context.workspace.clone();
        let (format, exports) = (workspace.layout.format, &binary.exports);
        let (suffix, text) = match (format, binary.kind) {
            (Format::Elf, Kind::Executable) if !exports.is_empty() => (".list", write::dynamic_list(exports)),
            (Format::Elf, Kind::Shared | Kind::Module) => (".map", write::version_script(exports)),
            _ if exports.is_empty() => return Ok(None),
            _ => {
                let body =
                    if let Role::Front(body) = binary.role { Some(self.file_name(&plan.binaries[body])) } else { None };
                let text = write::module_definition(&self.file_name(binary), exports, body.as_deref(), format);
                // Microsoft's tools read a file with no mark in the system's code page, and the others refuse one.
                let marked = !text.is_ascii() && self.context.toolchain.uses_export_files()?;
                (".def", if marked { format!("\u{FEFF}{text}") } else { text })
            }
        };
        let path = workspace.paths.side_file(&binary.name, suffix);
        self.add_text(graph, &binary.name, &path, text.into_bytes()).map(|()| Some(path))
    }

    /// Adds what a shared library's users link against. Returns the .exp file, if its own link must use one.
    pub(super) fn add_interface(
        &mut self,
        graph: &mut Graph,
        binary: &Binary,
        link: &Link<'_>,
    ) -> Fallible<Option<Utf8PathBuf>> {
        let context = self.context.clone();
        let path = context.workspace.paths.interface(&binary.name);
        let Some(definitions) = link.exports.filter(|_| binary.kind == Kind::Shared) else { return Ok(None) };
        if context.toolchain.uses_export_files()? {
            let export_file = path.with_extension("exp");
            let invocation = context.toolchain.export_file(link, definitions, &path)?;
            let inputs = self.context.files(graph, link.objects.iter().map(Utf8PathBuf::as_path).chain([definitions]));
            let action =
                self.context.command(graph, invocation, inputs, self.context.files(graph, [&path, &export_file]));
            return self.add(graph, ActionKind::ImportLibrary, &binary.name, action).map(|_| Some(export_file));
        }
        let exports = binary.exports.iter().filter(|export| export.linkable).cloned().collect();
        self.add_stub(graph, binary, exports, &path).map(|()| None)
    }

    /// Adds a stub of the family's symbols under an ELF body's own name. Linked against it, the body loads nothing
    /// more, and yet the linker can tell those symbols from any that are really missing.
    pub(super) fn add_deferred_stub(&mut self, graph: &mut Graph, plan: &Plan, body: &Binary) -> Fallible<Utf8PathBuf> {
        let needs = body.needs.iter().filter(|need| need.deferred);
        let imports =
            needs.flat_map(|need| need.symbols.iter().filter_map(|name| plan.binaries[need.binary].export(name)));
        let path = self.context.workspace.paths.side_file(&body.name, ".family.so");
        self.add_stub(graph, body, imports.cloned().collect(), &path).map(|()| path)
    }

    fn add_stub(&mut self, graph: &mut Graph, binary: &Binary, exports: Vec<Export>, path: &Utf8Path) -> Fallible<()> {
        let (arch, format) = (self.context.workspace.target.arch, self.context.workspace.layout.format);
        let builtin = Builtin::Stub { file: self.file_name(binary), exports, arch, format };
        let action = self.context.runner.builtin(graph, &builtin, Vec::new(), path);
        self.add(graph, ActionKind::Plan, &binary.name, action).map(drop)
    }

    /// Adds the object that an ELF front or a mingw body needs.
    pub(super) fn add_glue(
        &mut self,
        graph: &mut Graph,
        plan: &Plan,
        binary: &Binary,
    ) -> Fallible<Option<Utf8PathBuf>> {
        let context = self.context.clone();
        let text = match (context.workspace.layout.format, binary.role) {
            (Format::Elf, Role::Front(_)) => write::filter_assembly(&binary.exports),
            (Format::Mingw, Role::Body) => {
                let needs = binary.needs.iter().filter(|need| need.deferred && !need.symbols.is_empty());
                write::delay_assembly(needs.map(|need| {
                    (self.file_name(&plan.binaries[need.binary]), need.symbols.iter().map(String::as_str).collect())
                }))
            }
            _ => return Ok(None),
        };
        let [source, object] = [".s", ".o"].map(|suffix| context.workspace.paths.side_file(&binary.name, suffix));
        self.add_text(graph, &binary.name, &source, text.into_bytes())?;
        let invocation = context.toolchain.assemble(&source, &object)?;
        let action = self.context.command(
            graph,
            invocation,
            self.context.files(graph, [&source]),
            self.context.files(graph, [&object]),
        );
        self.add(graph, ActionKind::Assemble, &binary.name, action).map(|_| Some(object))
    }
}
