//! `missing-export`: a symbol that is used across libraries, and that its own will not or cannot export.

use super::{Users, by_definition};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::exports::may_be_imported;
use crate::layout::Abi;
use crate::resolution::{Resolution, Site};
use crate::symbols::Class;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let is_elf = resolution.layout.abi == Abi::Linux;
    // No export macro would get a `thread_local` out of a DLL, which is another finding.
    let imports = resolution
        .imports()
        .filter(|(found, site)| !found.reference.weak && (is_elf || site.definition.class != Class::ThreadLocal));
    let refused = imports.filter(|(_, site)| !may_be_imported(resolution, site));
    let describe = |(users, site): (Users<'_, '_>, Site<'_>)| {
        let (provider, symbol) = (resolution.node(site.unit), users.symbol());
        let mark = if is_elf { "__attribute__((visibility(\"default\")))" } else { "__declspec(dllexport)" };
        let (reason, other_way) = match provider.is_annotated() {
            true => (
                "exports only what its sources mark",
                format!("remove {} from {}", provider.syntax().key("exports", "\"annotated\""), provider.declaration()),
            ),
            false => ("compiles it with hidden visibility", "stop hiding it".to_owned()),
        };
        let message = format!("{} `{symbol}`, but `{}` {reason}", users.subject(), provider.name);
        let help = format!("give its declaration the export macro (`{mark}`), or {other_way}");
        let note = format!("it is defined in {}", site.symbols.place());
        users.diagnostic(Code::MissingExport, Severity::Error, message, help, &[site.unit]).notes([note])
    };
    by_definition(resolution, refused).map(describe).collect()
}
