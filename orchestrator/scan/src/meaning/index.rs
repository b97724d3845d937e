//! Declarations by scope and name.
//!
//! A thread indexes a shared header once, for all its sources. Each source then only marks the units that it can see.

use crate::lex::Token;
use crate::pre::Part;
use crate::symbol::{Scope, Sym, k};
use crate::syntax::{Cursor, Decl, Span, Unit, What};
use rustc_hash::FxHashMap;

/// A declaration as one source sees it.
#[derive(Clone, Copy)]
pub(super) struct Ref<'a> {
    pub unit: &'a Unit,
    pub decl: &'a Decl,
    /// Its position in the source.
    pub order: u64,
    /// The scope that it belongs to.
    pub owner: Scope,
}

impl<'a> Ref<'a> {
    pub(super) fn new(unit: &'a Unit, position: u32, index: u32) -> Self {
        let decl = &unit.decls[index as usize];
        Ref { unit, decl, order: u64::from(position) << 32 | u64::from(decl.at), owner: decl.home }
    }

    pub(super) fn sibling(self, index: u32) -> Self {
        Ref::new(self.unit, (self.order >> 32) as u32, index)
    }

    pub(super) fn token(self) -> Token {
        self.unit.token(self.decl.at)
    }

    pub(super) fn cursor(self, span: Span) -> Cursor<'a> {
        self.unit.cursor(span)
    }
}

/// To the number of a unit and of a declaration in it.
type Names = FxHashMap<(Scope, Sym), Vec<(u32, u32)>>;

#[derive(Default)]
pub(crate) struct Index<'s> {
    numbers: FxHashMap<*const Unit, u32>,
    units: Vec<&'s Unit>,
    names: Names,
}

pub(super) struct Visible<'a> {
    index: &'a Index<'a>,
    /// Of each shared unit in `units`, if the source includes it.
    positions: Vec<Option<u32>>,
    own: Names,
    pub units: Vec<&'a Unit>,
}

fn add(names: &mut Names, unit: &Unit, number: u32) {
    for (decl, index) in unit.decls.iter().zip(0..) {
        let mut put = |scope, name| names.entry((scope, name)).or_default().push((number, index));
        match &decl.what {
            What::Loose(_) | What::Instantiation(_) => continue,
            What::Assembly => put(Scope::ANY, k::ASM),
            What::Class(class) => put(class.scope, k::CLASS),
            What::Function(_) if decl.home != Scope::QUALIFIED => put(Scope::ANY, decl.name),
            _ => {}
        }
        put(decl.home, decl.name);
    }
}

impl<'s> Index<'s> {
    pub(super) fn view<'a>(&'a mut self, parts: &'a [Part<'s>]) -> Visible<'a> {
        let (mut positions, mut own, mut units) = (vec![None; self.units.len()], Names::default(), Vec::new());
        for part in parts {
            let position = units.len() as u32;
            match *part {
                Part::Own(ref unit) => {
                    add(&mut own, unit, position);
                    units.push(&**unit);
                }
                Part::Shared(unit) => {
                    let number = *self.numbers.entry(unit).or_insert_with(|| {
                        add(&mut self.names, unit, self.units.len() as u32);
                        self.units.push(unit);
                        positions.push(None);
                        self.units.len() as u32 - 1
                    });
                    if *positions[number as usize].get_or_insert(position) == position {
                        units.push(unit);
                    }
                }
            }
        }
        Visible { index: self, positions, own, units }
    }
}

impl<'a> Visible<'a> {
    /// In the order of the source.
    pub(super) fn find(&self, scope: Scope, name: Sym) -> Vec<Ref<'a>> {
        let shared = self.index.names.get(&(scope, name)).into_iter().flatten();
        let shared = shared.filter_map(|&(number, index)| Some((self.positions[number as usize]?, index)));
        let mut found: Vec<_> = shared.chain(self.own.get(&(scope, name)).into_iter().flatten().copied()).collect();
        found.sort_unstable();
        found.into_iter().map(|(position, index)| Ref::new(self.units[position as usize], position, index)).collect()
    }
}
