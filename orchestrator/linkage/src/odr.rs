//! Violations of the one-definition rule: classes and inline functions that sources define differently under one name.
//!
//! A linker keeps one copy of such a symbol for all of them, so one source would run another's code. Here the copies
//! get names of their own. The sources say which definitions differ, since compiling one definition twice can give
//! different machine code.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use opforge_base::symbols::without_arguments;
use opforge_base::{ByNode, NodeId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::layout::{Abi, Kind, Layout};
use crate::names::{self, readable};
use crate::symbols::{Binding, Class, Definition, InlineDefinition, Symbols};

/// By node and object, each symbol that is renamed, with the end of its new name.
pub(crate) type Renames = BTreeMap<(NodeId, usize), BTreeMap<String, String>>;

/// An object that defines or uses a symbol.
struct Holder<'a> {
    node: NodeId,
    object: usize,
    symbols: &'a Symbols,
    definition: Option<&'a Definition>,
    /// The definitions in its source on which the symbol's contents depend.
    origins: Vec<&'a InlineDefinition>,
}

impl Holder<'_> {
    /// Equal for the holders that mean the same by the symbol.
    fn variant(&self) -> u64 {
        FxBuildHasher.hash_one(self.origins.iter().map(|origin| origin.digest).collect::<Vec<_>>())
    }

    fn is_in_source(&self) -> bool {
        self.origins.iter().any(|origin| origin.is_in_source)
    }
}

/// The diagnostics are about the copies that cannot be renamed.
pub(crate) fn find(layout: &Layout, objects: &ByNode<Vec<Symbols>>) -> (Renames, Vec<Diagnostic>) {
    let (mut renames, mut diagnostics) = (Renames::new(), Vec::<Diagnostic>::new());
    for (name, holders) in holders(objects) {
        let Some(keeper) = keeper(layout, name, &holders) else { continue };
        let definers = || holders.iter().filter(|holder| holder.definition.is_some());
        // A source that shows no definition has it from a header, as far as any source does.
        let variant = |holder: &Holder<'_>| match holder.origins.is_empty() {
            true => keeper.variant(),
            false => holder.variant(),
        };
        for holder in definers().filter(|holder| variant(holder) != keeper.variant()) {
            let is_rival = |other: &&Holder<'_>| variant(other) != variant(holder) && can_meet(layout, holder, other);
            let Some(rival) = definers().find(is_rival) else { continue };
            match obstacle(layout, holder, rival, &holders) {
                Obstacle::None => {
                    let suffix = names::own_suffix(layout.abi, holder.variant());
                    for same in holders.iter().filter(|other| variant(other) == variant(holder)) {
                        renames.entry((same.node, same.object)).or_default().insert(name.to_owned(), suffix.clone());
                    }
                }
                Obstacle::Harmless => {}
                Obstacle::Fatal(reason) => {
                    let diagnostic = describe(layout, holder, rival, reason);
                    if diagnostics.iter().all(|other| other.symbol != diagnostic.symbol) {
                        diagnostics.push(diagnostic);
                    }
                }
            }
        }
    }
    (renames, diagnostics)
}

/// The symbols that two objects define, and that come of a definition which may differ between them.
fn holders(objects: &ByNode<Vec<Symbols>>) -> BTreeMap<&str, Vec<Holder<'_>>> {
    let all = || {
        let nodes = objects.iter_enumerated();
        nodes.flat_map(|(node, own)| own.iter().enumerate().map(move |(object, symbols)| (node, object, symbols)))
    };
    let mut suspects = BTreeMap::<&str, Vec<Holder<'_>>>::new();
    if all().all(|(.., symbols)| symbols.inline_definitions.is_empty()) {
        return suspects;
    }
    let mut counts = FxHashMap::<&str, usize>::default();
    for definition in all().flat_map(|(.., symbols)| &symbols.definitions) {
        *counts.entry(&definition.name).or_default() += 1;
    }
    for (.., symbols) in all() {
        for Definition { name, binding, .. } in &symbols.definitions {
            if *binding == Binding::Inline && counts[name.as_str()] > 1 && !origins(symbols, name).is_empty() {
                suspects.entry(name).or_default();
            }
        }
    }
    for (node, object, symbols) in all() {
        let defined = symbols.definitions.iter().map(|definition| (&definition.name, Some(definition)));
        for (name, definition) in defined.chain(symbols.references.iter().map(|reference| (&reference.name, None))) {
            if let Some(holders) = suspects.get_mut(name.as_str()) {
                holders.push(Holder { node, object, symbols, definition, origins: origins(symbols, name) });
            }
        }
    }
    suspects
}

/// The source's definitions on which the symbol `name` depends.
///
/// If another source certainly defines `Impl` differently, every symbol that mentions it depends on it, even a member
/// of `std::vector<Impl>`. Otherwise only its own code does, so that its variables and type identity stay shared.
fn origins<'a>(symbols: &'a Symbols, name: &str) -> Vec<&'a InlineDefinition> {
    let is_likely = |origin: &&InlineDefinition| {
        let identifier = names::last_identifier(&origin.name);
        identifier.starts_with("operator") || name.contains(identifier)
    };
    let mut origins: Vec<&InlineDefinition> = symbols.inline_definitions.iter().filter(is_likely).collect();
    if origins.is_empty() {
        return origins;
    }
    let text = demangled(name);
    let is_state = || {
        let mut own = symbols.definitions.iter().filter(|definition| definition.name == name);
        own.any(|definition| matches!(definition.class, Class::Variable | Class::ThreadLocal))
    };
    origins.retain(|origin| {
        let mut mentions = mentions(&text, origin);
        if origin.has_namesake { mentions.next().is_some() } else { mentions.next() == Some(0) && !is_state() }
    });
    origins
}

/// A thunk reads as its function, and a vtable starts with its class.
fn demangled(name: &str) -> String {
    let text = readable(&names::behind_thunk(name));
    text.strip_prefix("{vtable(").map(str::to_owned).unwrap_or(text)
}

/// The offsets at which a demangled name mentions `origin`.
fn mentions<'a>(text: &'a str, origin: &'a InlineDefinition) -> impl Iterator<Item = usize> + 'a {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(&origin.name).map(|(start, _)| start).filter(move |&start| {
        let (before, after) = (&text[..start], &text[start + origin.name.len()..]);
        if before.ends_with(is_word) || before.ends_with(':') || after.starts_with(is_word) {
            return false;
        }
        if origin.signature.is_empty() {
            return !after.starts_with('(');
        }
        // Microsoft's name for a function's static does not give the function's parameters.
        if after.starts_with("::") {
            return true;
        }
        let (ours, theirs) = (parameters(&origin.signature), parameters(after));
        if after.starts_with('<') {
            return origin.has_namesake || !origin.is_overloaded;
        }
        // A scan and a demangler spell many types differently, so the spelling counts only where it must.
        let is_only_candidate = origin.has_namesake && !origin.is_overloaded;
        after.starts_with('(') && (ours == theirs || is_only_candidate && ours.len() == theirs.len())
    })
}

/// Those in the first parentheses, without spaces and template arguments.
fn parameters(text: &str) -> Vec<String> {
    let plain = without_arguments(text).replace(' ', "");
    let list = plain.strip_prefix('(').and_then(|rest| rest.split(')').next()).unwrap_or("");
    list.split(',').filter(|parameter| !parameter.is_empty()).map(str::to_owned).collect()
}

/// The definer whose copy keeps the name, which is the one that a source with no definition of its own expects.
fn keeper<'a, 'b>(layout: &Layout, name: &str, holders: &'b [Holder<'a>]) -> Option<&'b Holder<'a>> {
    // A source can instantiate `Counter<Impl>` with only a declaration of `Impl`, but it cannot have a member of it.
    let text = demangled(name);
    let mut origins = holders.iter().flat_map(|holder| &holder.origins);
    let proves_definition = origins.any(|origin| mentions(&text, origin).next() == Some(0));
    let definers = holders.iter().filter(|holder| proves_definition || !holder.origins.is_empty());
    let ranked = definers.filter_map(|holder| {
        let is_program = layout.nodes[holder.node].kind == Kind::Executable;
        let is_copy = holder.definition?.binding == Binding::Inline;
        Some(((is_copy, holder.is_in_source(), holder.origins.is_empty(), is_program, &holder.symbols.object), holder))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, holder)| holder)
}

/// Two programs never share a symbol, and neither do two modules.
fn can_meet(layout: &Layout, one: &Holder<'_>, other: &Holder<'_>) -> bool {
    let kinds = [one, other].map(|holder| layout.nodes[holder.node].kind);
    one.node == other.node || kinds != [Kind::Executable; 2] && kinds != [Kind::Module; 2]
}

enum Obstacle {
    None,
    /// It cannot be renamed, and can do without.
    Harmless,
    Fatal(&'static str),
}

fn obstacle(layout: &Layout, holder: &Holder<'_>, rival: &Holder<'_>, holders: &[Holder<'_>]) -> Obstacle {
    let Some(definition) = holder.definition.filter(|it| it.binding == Binding::Inline) else {
        return Obstacle::Harmless;
    };
    let [own, other] = [holder, rival].map(|holder| &layout.nodes[holder.node]);
    let is_certain = !rival.origins.is_empty() && holder.origins.iter().any(|origin| origin.has_namesake);
    let can_be_one_binary = holder.node == rival.node || !own.kind.is_linked() || !other.kind.is_linked();
    let has_unknown_origin = holders.iter().any(|holder| holder.definition.is_some() && holder.origins.is_empty());
    let fatal_if = |is_fatal: bool, reason| if is_fatal { Obstacle::Fatal(reason) } else { Obstacle::Harmless };
    if definition.marked || definition.instantiated {
        fatal_if(is_certain && (layout.abi == Abi::Linux || can_be_one_binary), "both are there to be exported")
    } else if is_certain && holder.symbols.device_linked && rival.symbols.device_linked && can_be_one_binary {
        Obstacle::Fatal("their device code is linked together")
    } else if has_unknown_origin && !holder.is_in_source() {
        fatal_if(is_certain, "other sources include one of them through further headers")
    } else {
        Obstacle::None
    }
}

fn describe(layout: &Layout, holder: &Holder<'_>, rival: &Holder<'_>, reason: &str) -> Diagnostic {
    let is_same = |origin: &InlineDefinition| rival.origins.iter().any(|other| other.digest == origin.digest);
    let origin = holder.origins.iter().find(|origin| !is_same(origin)).unwrap_or(&holder.origins[0]);
    let namesake = rival.origins.iter().find(|other| other.name == origin.name);
    let (name, other) = (&origin.name, namesake.map_or(rival.symbols.place(), |other| other.place.clone()));
    let message = format!("{other} and {} each define their own `{name}`, and one would serve for both", origin.place);
    let help = format!("rename one `{name}`, or put each in an anonymous namespace");
    Diagnostic::new(Code::DuplicateSymbol, Severity::Error, message, help)
        .libraries([rival, holder].map(|holder| layout.nodes[holder.node].name.as_str()))
        .symbol(name)
        .notes([format!("they cannot be kept apart, since {reason}")])
        .at(origin.place.clone())
}

/// Makes `symbols` those of the patched object.
pub(crate) fn rename(symbols: &mut Symbols, suffixes: &BTreeMap<String, String>) {
    let Symbols { definitions, references, addressed, startup, .. } = symbols;
    let names = (definitions.iter_mut().map(|definition| &mut definition.name))
        .chain(references.iter_mut().map(|reference| &mut reference.name))
        .chain(addressed.iter_mut())
        .chain(startup.uses.iter_mut().map(|(name, _)| name))
        .chain(startup.hooks.iter_mut().filter_map(|hook| hook.key.as_mut()));
    for name in names {
        if let Some(suffix) = suffixes.get(name) {
            name.push_str(suffix);
        }
    }
    addressed.sort_unstable();
}
