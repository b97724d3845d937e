//! `undeclared-use`: a library that is used, and not named in `deps`.

use opforge_base::group;

use super::Users;
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::names::qualified;
use crate::resolution::{Bound, Resolution, Use};
use crate::structure::UnitId;

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    let inferred = resolution.uses.iter().filter_map(|found| match found.binding {
        Bound::Inferred(site) if !found.reference.device => Some((site.unit, found)),
        _ => None,
    });
    group(inferred).into_iter().map(|(provider, uses)| describe(resolution, provider, uses)).collect()
}

fn describe<'a>(resolution: &Resolution<'a>, provider: UnitId, uses: Vec<&Use<'a>>) -> Diagnostic {
    let mut by_symbol: Vec<_> =
        group(uses.into_iter().map(|found| (&found.reference.name, found))).into_iter().collect();
    by_symbol.sort_by_key(|(_, uses)| std::cmp::Reverse(uses.len()));
    let symbols = list(by_symbol.iter().map(|(name, _)| qualified(name)));
    let users = Users { resolution, uses: by_symbol.into_iter().flat_map(|(_, uses)| uses).collect() };
    let (provider_node, user) = (resolution.node(provider), resolution.node(users.first().unit));
    let name = &provider_node.name;
    let message = format!("{} {symbols} from `{name}`, with no declared dependency", users.subject());
    let (severity, help) = match resolution.layout.infer {
        true => (Severity::Note, "nothing need change: the dependency is inferred".to_owned()),
        false if user.family.is_some() && user.family == provider_node.family => {
            let infer = user.syntax().choose("`infer = false`".to_owned(), user.syntax().key("link.infer", "false"));
            (Severity::Error, format!("they are of one family, so put them in one bucket or remove {infer}"))
        }
        false => (Severity::Error, user.advise("deps", name)),
    };
    users.diagnostic(Code::UndeclaredUse, severity, message, help, &[provider])
}
