//! Restates a scan's facts as the symbols of objects, so that one resolver serves both.

use opforge_base::NodeId;
use opforge_linkage::{Binding, Class, Definition, Kernel, Reference, Symbols, scanned_name};
use opforge_scan::{self as scan, DefinitionId, Kind, Side};
use opforge_toolchains::Language;

use super::{Scanned, libc};
use crate::workspace::Workspace;

pub(super) fn name_of(name: &str, signature: &str, kind: Kind, c_linkage: bool) -> String {
    match kind {
        Kind::Vtable => scanned_name(&format!("vtable for {name}"), ""),
        _ if c_linkage => name.to_owned(),
        _ => scanned_name(name, signature),
    }
}

/// What a source's facts mean, beyond what the scan knows.
#[derive(Clone, Copy)]
pub struct Reading {
    /// On ELF, only what the source marks is visible.
    pub is_hidden: bool,
    pub is_windows: bool,
    /// SYCL device code may call into other libraries.
    pub links_at_run_time: bool,
    /// Otherwise all are guesses.
    pub trusted: bool,
}

impl Reading {
    pub fn new<'a>(is_windows: bool, hides: bool, mut flags: impl Iterator<Item = &'a String>, trusted: bool) -> Self {
        let links_at_run_time = flags.any(|flag| flag == "-fsycl-allow-device-image-dependencies");
        Self { is_hidden: hides && !is_windows, is_windows, links_at_run_time, trusted }
    }
}

impl Scanned {
    /// One for each of the node's sources. Unless `trusted`, all are guesses.
    pub fn symbols(&self, workspace: &Workspace, node: NodeId, trusted: bool) -> Vec<Symbols> {
        let sources = workspace.compiles(node).zip(&self.indices[node]);
        let symbols = sources.map(|((source, language, options), &index)| {
            let flags = options.flags.iter().chain(&options.sycl.flags).chain(&options.sycl.link_flags);
            let reading = Reading::new(workspace.target.is_windows(), options.hides_symbols(), flags, trusted);
            self.symbols_of(index, source.as_str(), language, reading)
        });
        symbols.collect()
    }

    /// Those of the scan's source `index`, which diagnostics call `source`.
    pub fn symbols_of(&self, index: usize, source: &str, language: Language, reading: Reading) -> Symbols {
        let Reading { is_hidden, is_windows, links_at_run_time, trusted } = reading;
        let (facts, trusted) = (&self.scan.sources[index], trusted && !self.doubted[index]);
        let definitions = facts.definitions.iter().enumerate().map(|(definition, found)| Definition {
            hidden: is_hidden && !found.exported,
            marked: (is_hidden || is_windows) && found.exported,
            certain: trusted && found.certain,
            ..self.definition(DefinitionId { source: index, definition })
        });
        let singletons = facts.singletons.iter().filter(|singleton| !singleton.annotated).map(|singleton| Definition {
            certain: trusted && singleton.certain,
            hidden: is_hidden,
            ..Definition::new(scanned_name(&singleton.name, ""), Class::Variable, Binding::Inline)
        });
        let references = facts.references.iter().filter(|found| !(found.from_device && links_at_run_time));
        let kernels = facts.kernels.iter().map(|kernel| Kernel {
            name: kernel.name.to_string(),
            origin: Some(self.shown(&kernel.origin)),
            certain: trusted && kernel.certain,
        });
        Symbols {
            source: source.to_owned(),
            object: index.to_string(),
            scanned: true,
            definitions: definitions.chain(singletons).collect(),
            references: references.flat_map(|found| self.references(found, trusted)).collect(),
            initialisers: facts.dynamic_initialiser.is_some() || matches!(language, Language::Cuda | Language::Hip),
            kernels: kernels.collect(),
            ..Symbols::default()
        }
    }

    fn definition(&self, id: DefinitionId) -> Definition {
        let found = self.scan.definition(id);
        let class = match found.kind {
            Kind::Function => Class::Function,
            Kind::Variable => Class::Variable,
            Kind::ThreadLocal => Class::ThreadLocal,
            Kind::Vtable => Class::Constant,
        };
        // Two strong definitions are an error, so only those that are certainly one symbol may count as strong.
        let binding = match found.kind {
            Kind::Vtable => Binding::Inline,
            _ if self.duplicates.contains(&id) && found.side != Side::Device => Binding::Strong,
            _ => Binding::Weak,
        };
        Definition::new(name_of(&found.name, &found.signature, found.kind, found.c_linkage), class, binding)
    }

    /// One for each symbol that the use may mean.
    fn references(&self, found: &scan::Reference, trusted: bool) -> Vec<Reference> {
        let mut names: Vec<String> = found.candidates.iter().map(|&id| self.definition(id).name).collect();
        names.dedup();
        // A use with no definition is expected of the project only if the project declares it.
        let is_own = |place: &scan::Place| place.file.starts_with(&self.root);
        let is_system = found.dllimport || found.c_linkage && libc::defines(&found.name);
        if names.is_empty()
            && found.certain
            && !is_system
            && found.declaration.as_ref().is_some_and(is_own)
            && self.import_of(found).is_none()
        {
            names.push(name_of(&found.name, &found.signature, found.kind, found.c_linkage));
        }
        let reference = |name: String| Reference {
            weak: found.weak,
            imported: found.dllimport || found.kind == Kind::Vtable,
            device: found.from_device,
            // The system's own would come before a sibling's.
            certain: trusted && found.certain && !(found.c_linkage && libc::defines(&found.name)),
            ..Reference::new(name)
        };
        names.into_iter().map(reference).collect()
    }
}
