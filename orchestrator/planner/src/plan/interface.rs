//! The files that are generated for one link: its list of exports, and what it and its users link against.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::Graph;
use opforge_linkage::write::{self, Interface};
use opforge_linkage::{Abi, Binary, Kind, Plan};
use opforge_toolchains::Link;

use super::Context;
use super::actions::add_action;
use super::builtin::Builtin;
use super::link_files::LinkFile;
use crate::diagnostic::Fallible;
use crate::event::ActionKind;

impl Context {
    /// Adds the .def file, version script or dynamic list, if the binary has one.
    pub(super) fn add_export_list(
        &self,
        graph: &mut Graph,
        plan: &Plan,
        binary: &Binary,
    ) -> Fallible<Option<Utf8PathBuf>> {
        let workspace = &self.workspace;
        let (abi, exports) = (workspace.layout.abi, &binary.exports);
        let (suffix, text) = match (abi, binary.kind) {
            (Abi::Linux, Kind::Executable) if !exports.is_empty() => (".list", write::dynamic_list(exports)),
            (Abi::Linux, Kind::Shared | Kind::Module) => (".map", write::version_script(binary)),
            _ if exports.is_empty() && binary.export_file.is_none() => return Ok(None),
            _ => {
                let body = self.body_file_name(plan, binary);
                let text = write::module_definition(&self.interface(binary), body.as_deref(), abi);
                // Microsoft's tools read a file with no mark in the system's code page, and the others refuse one.
                let marked = !text.is_ascii() && self.toolchain.uses_export_files()?;
                (".def", if marked { format!("\u{FEFF}{text}") } else { text })
            }
        };
        let path = workspace.paths.side_file(&binary.name, suffix);
        self.add_builtin(graph, &binary.name, &Builtin::Write(text.into_bytes()), None, &path).map(|()| Some(path))
    }

    /// Adds what the users of a shared library, or the ops of a module, link against.
    /// Returns the .exp file, if its own link must use one.
    pub(super) fn add_interface(
        &self,
        graph: &mut Graph,
        binary: &Binary,
        is_imported: bool,
        link: &Link<'_>,
    ) -> Fallible<Option<Utf8PathBuf>> {
        let path = self.workspace.paths.interface(&binary.name);
        let Some(definitions) = link.exports.filter(|_| is_imported) else { return Ok(None) };
        if self.toolchain.uses_export_files()? {
            let export_file = path.with_extension("exp");
            let invocation = self.toolchain.export_file(link, definitions, &path)?;
            let inputs = link.objects.iter().map(Utf8PathBuf::as_path).chain([definitions]);
            let action = self.command(graph, invocation, inputs, [&path, &export_file]);
            return add_action(graph, ActionKind::ImportLibrary, &binary.name, action).map(|_| Some(export_file));
        }
        let mut interface = self.interface(binary);
        interface.exports.retain(|export| export.linkable);
        self.add_stub(graph, binary, interface, &path).map(|()| None)
    }

    /// Adds a stub, under an ELF binary's own name, of what it leaves to the loader. Linked against it, the binary loads
    /// nothing more, and yet the linker can tell those symbols from any that are really missing.
    pub(super) fn add_loader_stub(&self, graph: &mut Graph, plan: &Plan, binary: &Binary) -> Fallible<Utf8PathBuf> {
        let mut exports = binary.undefined.clone();
        for need in binary.needs.iter().filter(|need| need.deferred) {
            exports.extend(need.symbols.iter().filter_map(|name| plan.binaries[need.binary].export(name)).cloned());
        }
        let interface = Interface { file: self.file_name(binary), exports, ..Interface::default() };
        let path = self.workspace.paths.side_file(&binary.name, ".loader.so");
        self.add_stub(graph, binary, interface, &path).map(|()| path)
    }

    fn interface(&self, binary: &Binary) -> Interface {
        Interface {
            file: self.file_name(binary),
            exports: binary.exports.clone(),
            versions: binary.versions.clone(),
            export_file: binary.export_file.clone(),
        }
    }

    fn add_stub(&self, graph: &mut Graph, binary: &Binary, interface: Interface, path: &Utf8Path) -> Fallible<()> {
        let workspace = &self.workspace;
        let builtin = Builtin::ForLink(LinkFile::Stub(interface, workspace.target.arch, workspace.layout.abi));
        self.add_builtin(graph, &binary.name, &builtin, None, path)
    }
}
