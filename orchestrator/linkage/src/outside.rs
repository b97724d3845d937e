//! What a binary's link has from outside the project, and what that needs from the project in turn.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use opforge_base::ByNode;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::export_file::ExportFile;
use crate::groups::Groups;
use crate::layout::Layout;
use crate::names;
use crate::structure::{ByUnit, Structure};
use crate::symbols::{Binding, Definition, Reference, Symbols};

/// The libraries from outside the project that a binary is linked with, and what its flags ask of the linker.
#[derive(Clone, Debug, Default)]
pub struct Outside {
    pub libraries: Vec<Arc<FxHashSet<String>>>,
    /// Whether those are all, so that what they lack is certainly missing.
    pub complete: bool,
    /// Whether the user's flags neither add a library nor allow undefined symbols, so a scan may trust the project.
    pub plain: bool,
    /// The binary is not being built. It gets no diagnostics, and what its last build imported is still exported.
    pub bystander: bool,
    /// The libraries that may call back into the project, which the language's runtime never does.
    pub callers: Vec<Arc<Caller>>,
    /// What `-u`, `/INCLUDE` and their like name.
    pub required: Vec<String>,
    /// What `--wrap` names.
    pub wrapped: Vec<String>,
    /// Patterns for what the program that loads it will give.
    pub undefined: Vec<String>,
    /// It leaves Python's API undefined, for the interpreter to provide.
    pub uses_python: bool,
    pub export_file: Option<Arc<ExportFile>>,
}

/// A prebuilt library's needs, as [`crate::read::Library`] has them.
#[derive(Debug)]
pub struct Caller {
    pub file: String,
    pub undefined: FxHashSet<String>,
    pub optional: FxHashSet<String>,
    pub is_shared: bool,
}

impl Outside {
    pub(crate) fn defines(&self, name: &str) -> bool {
        self.libraries.iter().any(|library| library.contains(name))
    }

    /// Whether a prebuilt shared library looks for it when it is loaded.
    pub(crate) fn looks_up(&self, name: &str) -> bool {
        self.callers.iter().any(|it| it.is_shared && (it.undefined.contains(name) || it.optional.contains(name)))
    }

    pub(crate) fn may_stay_undefined(&self, name: &str) -> bool {
        if self.uses_python && (name.starts_with("Py") || name.starts_with("_Py")) && !names::is_mangled(name) {
            return true;
        }
        let qualified = if self.undefined.is_empty() { String::new() } else { names::qualified(name) };
        self.undefined.iter().any(|pattern| names::matches(pattern, name, &qualified))
    }
}

/// An extension module uses Python, however it came by the headers.
pub(crate) fn note_extension_modules(
    structure: &Structure,
    objects: &ByNode<Vec<Symbols>>,
    outside: &mut ByUnit<Outside>,
) {
    for (unit, outside) in structure.units.iter().zip(outside) {
        let mut definitions = unit.parts.iter().flat_map(|part| &objects[part.node]).flat_map(|it| &it.definitions);
        outside.uses_python |= definitions.any(|definition| definition.name.starts_with("PyInit_"));
    }
}

/// Gives all binaries of a group the options that a merged library's one link would have.
pub(crate) fn spread(groups: &Groups, outside: &mut ByUnit<Outside>) {
    for units in groups.all.iter().map(crate::groups::Group::units) {
        let uses_python = units.iter().any(|&unit| outside[unit].uses_python);
        let wrapped: BTreeSet<String> = units.iter().flat_map(|&unit| outside[unit].wrapped.clone()).collect();
        let undefined: BTreeSet<String> = units.iter().flat_map(|&unit| outside[unit].undefined.clone()).collect();
        for unit in units {
            outside[unit].uses_python = uses_python;
            outside[unit].complete &= wrapped.is_empty();
            outside[unit].wrapped = wrapped.iter().cloned().collect();
            outside[unit].undefined = undefined.iter().cloned().collect();
        }
    }
}

/// `objects`, with stand-ins for whatever the outside of each binary takes from the project.
pub(crate) fn with_stand_ins<'a>(
    layout: &Layout,
    structure: &Structure,
    objects: &'a ByNode<Vec<Symbols>>,
    outside: &ByUnit<Outside>,
) -> Cow<'a, ByNode<Vec<Symbols>>> {
    let mut all = Cow::Borrowed(objects);
    let is_quiet = |it: &Outside| {
        it.callers.is_empty() && it.required.is_empty() && it.wrapped.is_empty() && it.export_file.is_none()
    };
    if outside.iter().all(is_quiet) {
        return all;
    }
    let definitions = objects.iter().flatten().flat_map(|symbols| &symbols.definitions);
    let defined: FxHashMap<&str, &Definition> =
        definitions.filter(|it| it.binding != Binding::Inline).map(|it| (it.name.as_str(), it)).collect();
    let reference = |name: &str, weak: bool| Reference { weak, imported: true, ..Reference::new(name) };
    let mut callbacks = FxHashMap::<*const Caller, Vec<Reference>>::default();

    for (unit, outside) in structure.units.iter().zip(outside) {
        let owner = unit.owners[0];
        let mut add = |source: String, mut references: Vec<Reference>, definitions: Vec<Definition>| {
            references.retain(|reference| defined.contains_key(reference.name.as_str()));
            if !references.is_empty() {
                let object = source.clone();
                let stand_in =
                    Symbols { source, object, references, definitions, is_outside: true, ..Symbols::default() };
                all.to_mut()[owner].push(stand_in);
            }
        };
        for caller in &outside.callers {
            let references = callbacks.entry(Arc::as_ptr(caller)).or_insert_with(|| {
                let needs = caller.undefined.iter().map(|name| (name, false));
                let needs = needs.chain(caller.optional.iter().map(|name| (name, true)));
                let own: BTreeSet<_> = needs.filter(|(name, _)| defined.contains_key(name.as_str())).collect();
                own.into_iter().map(|(name, weak)| reference(name, weak)).collect()
            });
            let open = references.iter().filter(|it| it.weak || !outside.defines(&it.name));
            add(caller.file.clone(), open.cloned().collect(), Vec::new());
        }

        let mut required = outside.required.clone();
        let is_used = |name: &str| unit.parts.iter().flat_map(|part| &objects[part.node]).any(|it| it.refers_to(name));
        for name in &outside.wrapped {
            let is_called = is_used(name) || outside.callers.iter().any(|it| it.undefined.contains(name));
            required.extend(is_called.then(|| format!("__wrap_{name}")));
            // The wrapper may be drawn from an archive, and what it wraps from another.
            required.extend(is_used(&format!("__real_{name}")).then(|| name.clone()));
        }
        let mut aliases = Vec::new();
        for (name, internal) in outside.export_file.iter().flat_map(|file| file.entries()) {
            required.push(internal.to_owned());
            if let Some(&definition) = defined.get(internal).filter(|_| !defined.contains_key(name)) {
                aliases.push(Definition { name: name.to_owned(), ..definition.clone() });
            }
        }
        let references = required.iter().map(|name| reference(name, false)).collect();
        add(layout.nodes[owner].place.file.clone(), references, aliases);
    }
    all
}
