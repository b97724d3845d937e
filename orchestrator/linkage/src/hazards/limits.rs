//! `export-limit` and `size-limit`: what the file formats cannot hold.

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::layout::{Abi, Kind};
use crate::plan::Binary;
use crate::resolution::Resolution;
use crate::structure::ByUnit;
use crate::symbols::Symbols;

/// Ordinals have 16 bits, and start at 1.
pub const MOST_EXPORTS: usize = 65_535;
const IMAGE_MEBIBYTES: u64 = 2048;
const ARCHIVE_MEBIBYTES: u64 = 4096;

pub(super) fn find(resolution: &Resolution<'_>, binaries: &ByUnit<Binary>) -> Vec<Diagnostic> {
    let layout = resolution.layout;
    let is_windows = layout.abi != Abi::Linux;
    let mut diagnostics = Vec::new();
    for (unit, Binary { name, exports, .. }) in binaries.iter_enumerated() {
        let node = resolution.node(unit);
        if is_windows && exports.len() > MOST_EXPORTS {
            let message = format!("`{name}` would export {} symbols, and a DLL can export 65,535", exports.len());
            let help = match exports.iter().filter(|export| export.public).count() {
                0 => "split the library, with `each` or `buckets`".to_owned(),
                _ => format!(
                    "set `exports` in {} to patterns for its public names, or to `[]`: what the project imports is always exported",
                    node.declaration()
                ),
            };
            let sites = exports.iter().filter_map(|export| resolution.contents[unit].defined.get(export.name.as_str()));
            let certain = sites.filter(|site| site.definition.certain).count() > MOST_EXPORTS;
            let diagnostic = Diagnostic::new(Code::ExportLimit, Severity::Error, message, help);
            diagnostics.push(diagnostic.guess_unless(certain).libraries([name.as_str()]).at(node.place.clone()));
        }
        // ELF can be larger, but code that spans more than 2 GiB fails on truncated relocations.
        let limit = (IMAGE_MEBIBYTES, if is_windows { "a Windows image can hold" } else { "32-bit offsets can span" });
        let too_large = too_large(name, resolution.members(unit).collect(), limit);
        diagnostics.extend(too_large.map(|diagnostic| diagnostic.at(node.place.clone()).guess_unless(is_windows)));
    }
    for (index, node) in layout.nodes.iter_enumerated().filter(|(_, node)| is_windows && node.kind == Kind::Static) {
        let objects = layout.with_objects(index).into_iter().flat_map(|node| &resolution.objects[node]).collect();
        let too_large = too_large(&node.name, objects, (ARCHIVE_MEBIBYTES, "a static library can hold"));
        diagnostics.extend(too_large.map(|diagnostic| diagnostic.at(node.place.clone())));
    }
    diagnostics
}

fn too_large(name: &str, mut objects: Vec<&Symbols>, (limit, what): (u64, &str)) -> Option<Diagnostic> {
    let total: u64 = objects.iter().map(|symbols| u64::from(symbols.mebibytes)).sum();
    if total < limit {
        return None;
    }
    objects.sort_by_key(|symbols| std::cmp::Reverse(symbols.mebibytes));
    let largest = objects.iter().take(3).map(|symbols| format!("{} adds {} MiB", symbols.source, symbols.mebibytes));
    let message = format!("`{name}` comes to {total} MiB, and {what} less than {limit} MiB");
    let help = "split it with `each` or `buckets`, or build for fewer GPU architectures";
    Some(Diagnostic::new(Code::SizeLimit, Severity::Error, message, help).libraries([name]).notes(largest))
}
