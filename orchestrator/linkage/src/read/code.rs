//! What an object's relocations say of its code: what its initialisers reach, and whose addresses it takes.
//!
//! An object is cut into atoms, each from one symbol to the next. Only direct calls are followed, so what is found is
//! really reached, and what is reached through a pointer is missed.

use std::collections::BTreeSet;

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, Relocation, RelocationEncoding, RelocationKind,
    RelocationTarget, SectionIndex, SectionKind, SymbolKind,
};
use opforge_base::reach;
use rustc_hash::FxHashMap;

use super::hooks::{self, Location};
use crate::names::{self, EXIT_FUNCTIONS};
use crate::symbols::{Hook, Startup, Symbols};

/// The sections of which the linker keeps one copy, each with the name that its copies share.
pub(super) type Copies<'a> = FxHashMap<SectionIndex, &'a [u8]>;

/// What each source that includes `<iostream>` has, before libstdc++ 13.
const IOSTREAM_STATIC: &str = "_ZStL8__ioinit";
const IOSTREAM_USES: [&str; 5] =
    ["_ZNSt8ios_base4InitC1Ev", "_ZNSt8ios_base4InitD1Ev", "__cxa_atexit", "atexit", "__dso_handle"];

pub(super) fn read<'a>(file: &impl Object<'a>, copies: &Copies<'_>, symbols: &mut Symbols) -> object::Result<()> {
    for section in file.sections() {
        let name = section.name().unwrap_or("");
        symbols.is_lto |= name.starts_with(".gnu.lto_");
        if section.size() > 0 && names::may_be_registry(name) {
            symbols.sections.push(name.to_owned());
        }
    }
    symbols.sections.sort_unstable();
    symbols.sections.dedup();

    let atoms = Atoms::of(file)?;
    let is_state = |atom: &Atom<'_>| atom.is_mutable && atom.name != IOSTREAM_STATIC;
    symbols.has_state = atoms.all.iter().any(|atom| is_state(atom) && !copies.contains_key(&atom.start.0))
        || file.symbols().any(|symbol| symbol.is_common());

    let entries = hooks::entries(file)?;
    let mut undefined = file.symbols().filter(ObjectSymbol::is_undefined);
    let exits = undefined.any(|symbol| symbol.name().is_ok_and(|name| EXIT_FUNCTIONS.contains(&name)));
    if entries.is_empty() && !exits {
        return Ok(());
    }
    let edges = atoms.edges(file)?;
    let starts = entries.iter().filter(|entry| !entry.is_finaliser).filter_map(|entry| atoms.at(entry.function));
    let reached = reach(starts, |atom| atoms.followed(&edges[atom]));
    let mut uses = BTreeSet::new();
    let mut touched = Vec::new();
    for edge in reached.iter().flat_map(|&atom| &edges[atom]) {
        match edge.to {
            Target::Undefined(name) => _ = uses.insert((name, edge.is_call)),
            Target::Atom(atom) if is_state(&atoms.all[atom]) => touched.push(atom),
            Target::Atom(_) => {}
        }
    }
    let registers = |edge: &Edge<'_>| matches!(edge.to, Target::Undefined(name) if EXIT_FUNCTIONS.contains(&name));
    let exits_late = (0..edges.len()).any(|atom| !reached.contains(&atom) && edges[atom].iter().any(registers));
    let is_only_iostream = entries.len() == 1
        && touched.is_empty()
        && uses.contains(&(IOSTREAM_USES[0], true))
        && uses.iter().all(|(name, _)| IOSTREAM_USES.contains(name));
    if is_only_iostream {
        symbols.startup = Startup { exits: exits_late, exits_late, ..Startup::default() };
        return Ok(());
    }

    let hook = |entry: &hooks::Entry| Hook {
        is_finaliser: entry.is_finaliser,
        priority: entry.priority,
        key: copies.get(&entry.function.0).map(|name| String::from_utf8_lossy(name).into_owned()),
    };
    // A guard makes a variable safe to use at any time, and one that starts with a value needs no initialiser.
    touched.retain(|&atom| atoms.all[atom].is_zeroed && !names::is_guarded(atoms.all[atom].name));
    symbols.startup = Startup {
        hooks: entries.iter().map(hook).collect(),
        uses: uses.into_iter().map(|(name, is_call)| (name.to_owned(), is_call)).collect(),
        builds: atoms.leading_to(touched, &edges, copies),
        exits,
        exits_late,
    };
    Ok(())
}

/// The names whose address it takes, apart from in virtual tables and unwinding data, where none is ever compared.
pub(super) fn addressed<'a>(file: &impl Object<'a>) -> object::Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for section in file.sections().filter(is_loaded) {
        if section.name().is_ok_and(|name| name.contains("._ZT") || name.contains(".DW.ref.")) {
            continue;
        }
        let data = section.data()?;
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
            if section.kind() == SectionKind::Text && is_call(file.architecture(), &relocation, data, offset) {
                continue;
            }
            let symbol = file.symbol_by_index(symbol)?;
            if symbol.is_global() && (symbol.is_undefined() || symbol.kind() == SymbolKind::Text) {
                names.extend(symbol.name().ok().filter(|name| !names::is_standard(name)));
            }
        }
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

fn is_loaded<'a>(section: &impl ObjectSection<'a>) -> bool {
    let is_for_unwinding = |name: &str| {
        [".eh_frame", ".gcc_except_table", ".pdata", ".xdata", ".debug"].iter().any(|start| name.starts_with(start))
    };
    matches!(section.kind(), SectionKind::Text | SectionKind::Data | SectionKind::ReadOnlyData)
        && !section.name().is_ok_and(is_for_unwinding)
}

fn is_call(architecture: Architecture, relocation: &Relocation, code: &[u8], offset: u64) -> bool {
    match architecture {
        Architecture::X86_64 => matches!(
            code.get(..offset as usize),
            Some([.., 0xE8 | 0xE9] | [.., 0xFF, 0x15 | 0x25] | [.., 0x0F, 0x80..=0x8F])
        ),
        _ => relocation.encoding() == RelocationEncoding::AArch64Call,
    }
}

/// How far an x86-64 instruction goes on after the start of its RIP-relative operand.
fn rest_of_instruction(code: &[u8], offset: u64) -> i64 {
    match code.get(..offset as usize) {
        Some([.., 0x81 | 0xC7, operand]) if operand & 0xC7 == 5 => 8,
        Some([.., 0x80 | 0x83 | 0xC6, operand]) if operand & 0xC7 == 5 => 5,
        _ => 4,
    }
}

struct Atom<'a> {
    start: Location,
    name: &'a str,
    is_global: bool,
    is_code: bool,
    is_mutable: bool,
    is_zeroed: bool,
}

/// In order of place. Aliases follow each other, and the last stands for all.
struct Atoms<'a> {
    all: Vec<Atom<'a>>,
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Atom(usize),
    Undefined(&'a str),
}

#[derive(Clone, Copy)]
struct Edge<'a> {
    to: Target<'a>,
    is_call: bool,
}

impl<'a> Atoms<'a> {
    fn of(file: &impl Object<'a>) -> object::Result<Self> {
        let mut all = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
            let (Some(index), Ok(name)) = (symbol.section_index(), symbol.name()) else { continue };
            let section = file.section_by_index(index)?;
            let is_written_once = section.name().is_ok_and(|name| {
                [".data.rel.ro", ".CRT", ".ctors", ".dtors"].iter().any(|start| name.starts_with(start))
            });
            let is_zeroed = section.kind().is_bss();
            let is_data = is_zeroed || matches!(section.kind(), SectionKind::Data | SectionKind::Tls);
            all.push(Atom {
                start: (index, symbol.address()),
                name,
                is_global: symbol.is_global(),
                is_code: section.kind() == SectionKind::Text,
                // AArch64's `$d` marks where data starts.
                is_mutable: is_data && !is_written_once && !name.starts_with('$'),
                is_zeroed,
            });
        }
        all.sort_by_key(|atom| (atom.start.0.0, atom.start.1, atom.is_mutable));
        Ok(Self { all })
    }

    fn at(&self, (section, offset): Location) -> Option<usize> {
        let after = self.all.partition_point(|atom| (atom.start.0.0, atom.start.1) <= (section.0, offset));
        after.checked_sub(1).filter(|&index| self.all[index].start.0 == section)
    }

    /// By atom.
    fn edges(&self, file: &impl Object<'a>) -> object::Result<Vec<Vec<Edge<'a>>>> {
        let mut edges = vec![Vec::new(); self.all.len()];
        let architecture = file.architecture();
        for section in file.sections().filter(is_loaded) {
            let (data, is_code) = (section.data()?, section.kind() == SectionKind::Text);
            for (offset, relocation) in section.relocations() {
                let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
                let Some(from) = self.at((section.index(), offset)) else { continue };
                let symbol = file.symbol_by_index(symbol)?;
                let to = match symbol.section_index() {
                    None => symbol.name().ok().map(|name| Target::Undefined(name.trim_start_matches("__imp_"))),
                    Some(index) if symbol.kind() == SymbolKind::Section => {
                        let is_relative = is_code
                            && architecture == Architecture::X86_64
                            && relocation.kind() != RelocationKind::Absolute;
                        let bias = if is_relative { rest_of_instruction(data, offset) } else { 0 };
                        let place = hooks::addend(&relocation, data, offset) + bias;
                        self.at((index, place as u64)).map(Target::Atom)
                    }
                    Some(index) => self.at((index, symbol.address())).map(Target::Atom),
                };
                let is_call = is_code && is_call(architecture, &relocation, data, offset);
                edges[from].extend(to.map(|to| Edge { to, is_call }));
            }
            if is_code && architecture == Architecture::X86_64 {
                self.add_near_calls(section.index(), data, &mut edges);
            }
        }
        Ok(edges)
    }

    /// The assembler resolves a call within a section, which leaves no relocation.
    fn add_near_calls(&self, section: SectionIndex, code: &[u8], edges: &mut [Vec<Edge<'a>>]) {
        if self.at((section, 0)) == self.at((section, code.len() as u64)) {
            return;
        }
        for (offset, bytes) in code.windows(5).enumerate() {
            let &[0xE8 | 0xE9, a, b, c, d] = bytes else { continue };
            let distance = i32::from_le_bytes([a, b, c, d]);
            let target = (section, (offset as u64 + 5).wrapping_add_signed(distance.into()));
            // A distance of zero is waiting for its relocation.
            let to = self.at(target).filter(|&atom| distance != 0 && self.all[atom].start == target);
            if let (Some(from), Some(to)) = (self.at((section, offset as u64)), to) {
                edges[from].push(Edge { to: Target::Atom(to), is_call: true });
            }
        }
    }

    /// The functions that are called, and the `.refptr` slots through which mingw reaches a variable.
    fn followed(&self, edges: &[Edge<'_>]) -> Vec<usize> {
        let follow = |edge: &Edge<'_>| match edge.to {
            Target::Atom(atom) if edge.is_call || self.all[atom].name.starts_with(".refptr.") => Some(atom),
            _ => None,
        };
        edges.iter().filter_map(follow).collect()
    }

    /// The names of `variables`, and of the functions that reach them, as far as other objects can use those.
    fn leading_to(&self, variables: Vec<usize>, edges: &[Vec<Edge<'_>>], copies: &Copies<'_>) -> Vec<String> {
        let mut users = vec![Vec::new(); edges.len()];
        for (from, edges) in edges.iter().enumerate().filter(|(from, _)| self.all[*from].is_code) {
            for edge in edges {
                if let Target::Atom(to) = edge.to
                    && (edge.is_call || !self.all[to].is_code)
                {
                    users[to].push(from);
                }
            }
        }
        let found = reach(variables, |atom| users[atom].iter().copied());
        let is_found = |atom: &&Atom<'_>| self.at(atom.start).is_some_and(|index| found.contains(&index));
        let named = self.all.iter().filter(|atom| atom.is_global && !copies.contains_key(&atom.start.0));
        let names: BTreeSet<&str> = named.filter(is_found).map(|atom| atom.name).collect();
        names.into_iter().map(str::to_owned).collect()
    }
}
