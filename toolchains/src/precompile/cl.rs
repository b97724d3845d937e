//! What cl leaves in the object of a precompiled header.
//!
//! cl expects that object to be linked too, and may put some of the headers' code and pragmas there alone. opforge
//! links only the sources' objects, so it uses such a header only where each of them does without the other.

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionFlags, pe};
use rustc_hash::FxHashSet;

use crate::quoting::escape;

pub struct PchObject {
    defined: FxHashSet<String>,
    /// What has an effect with no reference to it: initialisers, exports, and definitions that are not inline.
    required: Vec<String>,
    directives: Vec<String>,
}

impl PchObject {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let mut required = Vec::new();
        for section in file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".CRT$"))) {
            for (_, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else { return None };
                required.push(file.symbol_by_index(index).ok()?.name().ok()?.to_owned());
            }
        }
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            let flags = symbol.section_index().and_then(|index| Some(file.section_by_index(index).ok()?.flags()));
            if let Some(SectionFlags::Coff { characteristics }) = flags
                && characteristics & pe::IMAGE_SCN_LNK_COMDAT == 0
            {
                required.push(symbol.name().ok()?.to_owned());
            }
        }
        let section = file.section_by_name(".drectve").map(|section| section.data()).transpose().ok()?;
        let mut directives = Vec::new();
        for directive in opforge_base::directives::parse(&opforge_base::text::decode(section.unwrap_or_default())) {
            if directive.option == "export" {
                required.push(directive.symbol().to_owned());
            } else {
                directives.push(directive.text.to_owned());
            }
        }
        Some(Self { defined: names(&file, true), required, directives })
    }

    /// A header that repeats the directives, such as the libraries that `#pragma comment` has named.
    pub fn pragmas(&self) -> String {
        let escaped = |directive: &String| escape(directive, "\\\"");
        self.directives.iter().map(|it| format!("#pragma comment(linker, \"{}\")\n", escaped(it))).collect()
    }

    /// Whether `object`, which was compiled with the precompiled header, lacks nothing that this one has.
    pub fn is_not_needed_by(&self, object: &[u8]) -> bool {
        let Ok(file) = object::File::parse(object) else { return false };
        let defined = names(&file, true);
        self.required.iter().all(|name| defined.contains(name)) && names(&file, false).is_disjoint(&self.defined)
    }
}

fn names(file: &object::File<'_>, are_defined: bool) -> FxHashSet<String> {
    let symbols = file.symbols().filter(|symbol| symbol.is_undefined() != are_defined);
    symbols.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect()
}
