//! `split-section`: a registry that the linker gathers in a section, whose entries are in several libraries.

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::link_order::{self, Placed};
use crate::resolution::Resolution;
use crate::structure::UnitId;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for group in &resolution.groups.all {
        let ops = link_order::objects_of(resolution, &group.units());
        let absorbers: Vec<UnitId> = group.absorbers.iter().copied().filter(|_| group.host.is_none()).collect();
        let objects = [link_order::objects_of(resolution, &absorbers), ops].concat();
        let mut registries = BTreeMap::<&str, Vec<(&str, &Placed<'_>)>>::new();
        for object in &objects {
            for section in &object.symbols.sections {
                registries.entry(section.split('$').next().unwrap_or(section)).or_default().push((section, object));
            }
        }
        for (name, parts) in registries {
            // Two programs that would each absorb the ops have nothing to do with each other.
            let in_ops = |object: &Placed<'_>| !absorbers.contains(&object.unit);
            let Some((reader, bound)) = readers(name, &parts, &objects).into_iter().find(|(reader, _)| {
                parts.iter().any(|(_, other)| other.unit != reader.unit && (in_ops(reader) || in_ops(other)))
            }) else {
                continue;
            };
            let lost = parts.iter().map(|(_, object)| object).filter(|object| object.unit != reader.unit);
            let library = resolution.name(reader.unit);
            let message = format!(
                "`{library}` walks the section `{name}` from `{bound}`, and would miss the entries of {}",
                list(lost.clone().map(|object| &object.symbols.source))
            );
            let kind = resolution.node(reader.unit).syntax().key("kind", "\"object\"");
            let help = format!(
                "a linker gathers a section within one library: register each entry from a constructor, or merge the \
                 family with {kind}"
            );
            let libraries = [library].into_iter().chain(lost.map(|object| resolution.name(object.unit)));
            let diagnostic = Diagnostic::new(Code::SplitSection, Severity::Error, message, help);
            diagnostics.push(diagnostic.libraries(libraries).symbol(&bound).at(reader.symbols.place()));
        }
    }
    diagnostics
}

/// The objects that know where a registry starts or ends, each with the name by which it knows.
fn readers<'a, 'b>(
    name: &str,
    parts: &[(&str, &'b Placed<'a>)],
    objects: &'b [Placed<'a>],
) -> Vec<(&'b Placed<'a>, String)> {
    let mut readers = Vec::new();
    for bound in [format!("__start_{name}"), format!("__stop_{name}")] {
        readers.extend(objects.iter().filter(|it| it.symbols.refers_to(&bound)).map(|object| (object, bound.clone())));
    }
    // In COFF, markers in `NAME$a` and `NAME$z` enclose the entries.
    let sections = || parts.iter().map(|(section, _)| *section);
    if let Some(first) = sections().min().filter(|first| Some(*first) != sections().max()) {
        let holders = parts.iter().filter(|(section, _)| *section == first);
        readers.extend(holders.map(|(_, object)| (*object, first.to_owned())));
    }
    readers
}
