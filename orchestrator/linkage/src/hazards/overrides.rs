//! `duplicate-symbol`: a weak definition that would win in its own library, although a merged one would drop it.

use opforge_base::group;

use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::layout::{Abi, Kind};
use crate::names::readable;
use crate::resolution::{Resolution, Site};
use crate::symbols::{Binding, Class};

pub(super) fn find(resolution: &Resolution<'_>) -> Vec<Diagnostic> {
    // Weak definitions alone are copies from one header, and their state is a matter for `split-singleton`.
    let stuck = resolution.overrides.stuck.values().filter(|[_, winner]| winner.definition.binding == Binding::Strong);
    let describe = |pairs: Vec<&[Site<'_>; 2]>| {
        let [loser, winner] = pairs[0];
        let (symbol, losers) = (readable(&loser.definition.name), pairs.iter().map(|[it, _]| resolution.name(it.unit)));
        let is_program = resolution.node(winner.unit).kind == Kind::Executable;
        let (reason, help) = match resolution.layout.abi {
            Abi::Linux => ("it has hidden visibility", format!("give `{symbol}` default visibility")),
            _ if is_program => {
                ("a DLL cannot import from a program", format!("move {} into a library", winner.symbols.source))
            }
            _ => {
                debug_assert_ne!(loser.definition.class, Class::Function);
                ("DLLs do not share variables", format!("make `{symbol}` a weak function that returns the value"))
            }
        };
        let message = format!(
            "{} overrides the weak `{symbol}` of {}, but {} would keep the weak one, since {reason}",
            winner.symbols.source,
            loser.symbols.source,
            list(losers.clone())
        );
        Diagnostic::new(
            Code::DuplicateSymbol,
            Severity::Error,
            message,
            format!("{help}, or remove the weak definition"),
        )
        .libraries(losers.chain([resolution.name(winner.unit)]))
        .symbol(&loser.definition.name)
        .at(loser.symbols.place())
    };
    group(stuck.map(|pair| (&pair[0].definition.name, pair))).into_values().map(describe).collect()
}
