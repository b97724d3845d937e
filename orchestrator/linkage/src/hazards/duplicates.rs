//! `duplicate-symbol`: two definitions in one binary, or two libraries that could provide for one use.

use opforge_base::group;

use super::Users;
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::names::readable;
use crate::resolution::{Bound, Resolution};

const HELP: &str =
    "keep one definition; if it is in a header, make it `inline`; if they are unrelated, make each `static`";

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    // Flags such as --allow-multiple-definition leave the outside incomplete.
    let strict =
        resolution.contents.iter().zip(&resolution.outside).filter(|(_, outside)| outside.complete || outside.plain);
    let clashes = strict.flat_map(|(contents, _)| &contents.clashes).map(|pair| (&pair[0].definition.name, pair));
    let inside = group(clashes).into_iter().map(|(name, pairs)| {
        let (symbol, units) = (readable(name), pairs.iter().map(|pair| resolution.name(pair[0].unit)));
        let sources = list(pairs.iter().copied().flatten().map(|site| &site.symbols.source));
        let message = format!("`{symbol}` is defined more than once in {}: by {sources}", list(units.clone()));
        Diagnostic::new(Code::DuplicateSymbol, Severity::Error, message, HELP)
            .libraries(units)
            .symbol(name)
            .guess_unless(pairs.iter().any(|pair| pair.iter().all(|site| site.definition.certain)))
            .at(pairs[0][1].symbols.place())
    });

    let ambiguous = resolution.uses.iter().filter_map(|found| match &found.binding {
        Bound::Ambiguous(sites) if !found.reference.device => {
            Some(((&found.reference.name, sites.iter().map(|site| site.unit).collect::<Vec<_>>()), (found, sites)))
        }
        _ => None,
    });
    let across = group(ambiguous).into_iter().map(|((_, providers), uses)| {
        let notes = uses[0]
            .1
            .iter()
            .map(|site| format!("`{}` defines it in {}", resolution.name(site.unit), site.symbols.place()));
        let users = Users { resolution, uses: uses.iter().map(|(found, _)| *found).collect() };
        let names = list(providers.iter().map(|&unit| resolution.name(unit)));
        let message = format!("{} `{}`, which {names} each define", users.subject(), users.symbol());
        users
            .diagnostic(Code::DuplicateSymbol, Severity::Error, message, HELP.to_owned(), &providers)
            .notes(notes)
            .guess_unless(uses[0].1.iter().all(|site| site.definition.certain))
    });
    inside.chain(across).collect()
}
