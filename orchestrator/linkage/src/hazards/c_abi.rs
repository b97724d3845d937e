//! `c-abi-mismatch`: a name in `c-exports` that `dlsym` would not find.

use opforge_base::group;

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::layout::Kind;
use crate::names::{last_identifier, qualified, readable};
use crate::resolution::Resolution;
use crate::structure::UnitId;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let nodes = &resolution.layout.nodes;
    let units =
        resolution.structure.units.iter_enumerated().filter(|(unit, _)| {
            resolution.node(*unit).kind != Kind::Executable && !resolution.outside[*unit].bystander
        });
    let parts = units.flat_map(|(index, unit)| {
        unit.parts.iter().filter(|part| !part.inherited).map(move |part| (index, &nodes[part.node]))
    });
    // A family's list is met if any member defines the name.
    let promised = parts.flat_map(|(unit, node)| {
        node.c_exports.iter().map(move |(name, place)| ((node.declared_name(), name, place.line), (unit, place)))
    });
    let check = |((library, name, _), holders): ((&str, &String, _), Vec<(UnitId, &crate::Place)>)| {
        // A host also exports the names that its ops define, and any library those that the home of its state has.
        let providers = |unit: UnitId| {
            let group = resolution.groups.of(unit).filter(|group| group.host == Some(unit));
            let homes = resolution.structure.units[unit].declared.iter().copied().filter(move |&home| {
                let site = resolution.contents[home].defined.get(name.as_str());
                site.is_some_and(|site| resolution.guests(site).any(|guest| guest == unit))
            });
            group.map_or(vec![unit], |group| group.units()).into_iter().chain(homes)
        };
        let defined =
            || holders.iter().flat_map(|&(unit, _)| providers(unit)).map(|unit| &resolution.contents[unit].defined);
        let libraries = holders.iter().map(|&(unit, _)| resolution.name(unit));
        let error = |code, message, help: &str| {
            Diagnostic::new(code, Severity::Error, message, help).libraries(libraries.clone()).symbol(name)
        };
        if let Some(site) = defined().find_map(|defined| defined.get(name.as_str())) {
            let message = format!("`{library}` lists `{name}` in `c-exports`, but compiles it with hidden visibility");
            let help = "give its declaration `__attribute__((visibility(\"default\")))`";
            return site.definition.hidden.then(|| {
                error(Code::MissingExport, message, help).at(site.symbols.place()).guess_unless(site.definition.certain)
            });
        }
        let sites =
            defined().flat_map(|defined| defined.values()).filter(|site| site.definition.name.contains(name.as_str()));
        let mangled = sites.filter(|site| last_identifier(&qualified(&site.definition.name)) == name);
        Some(match mangled.min_by_key(|site| &site.definition.name) {
            Some(site) => {
                let found = readable(&site.definition.name);
                let message =
                    format!("`{library}` lists `{name}` in `c-exports`, but defines it with C++ linkage, as `{found}`");
                let help = "declare it `extern \"C\"`; for Cython 3, add 'CYTHON_EXTERN_C=extern \"C\"' to `defines`";
                error(Code::CAbiMismatch, message, help).at(site.symbols.place()).guess_unless(site.definition.certain)
            }
            None => {
                let message = format!("`{library}` lists `{name}` in `c-exports`, but does not define it");
                let is_scanned =
                    holders.iter().any(|&(unit, _)| resolution.members(unit).any(|symbols| symbols.scanned));
                error(Code::UnresolvedSymbol, message, "define it, or take it off the list")
                    .at(holders[0].1.clone())
                    .guess_unless(!is_scanned)
            }
        })
    };
    group(promised).into_iter().filter_map(check).collect()
}
