//! The binaries that would be one if their families were merged, and so must behave as one.

use opforge_base::{ByNode, group, ti_vec};
use rustc_hash::FxHashSet;

use crate::layout::{Kind, Layout};
use crate::structure::{ByUnit, Structure, UnitId};
use crate::symbols::{Binding, Symbols};

/// A host and the members of its families, or a family that has no host.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub host: Option<UnitId>,
    pub ops: Vec<UnitId>,
    /// The binaries that would absorb the ops: the host, or else all that depend on the whole family.
    pub absorbers: Vec<UnitId>,
}

#[derive(Default)]
pub(crate) struct Groups {
    pub all: Vec<Group>,
    /// An index into `all`.
    group_of: ByUnit<Option<usize>>,
}

impl Group {
    pub(crate) fn units(&self) -> Vec<UnitId> {
        self.host.into_iter().chain(self.ops.iter().copied()).collect()
    }
}

impl Groups {
    /// A family that no binary depends on as a whole is a set of plugins, and forms no group.
    pub(crate) fn new(layout: &Layout, structure: &Structure, objects: &ByNode<Vec<Symbols>>) -> Self {
        let units = &structure.units;
        let node = |unit: UnitId| &layout.nodes[units[unit].owners[0]];
        let shared = units.keys().filter(|&unit| node(unit).kind == Kind::Shared);
        let families = group(shared.filter_map(|unit| Some((node(unit).family.as_ref()?, unit))));

        let mut all: Vec<Group> = Vec::new();
        for ops in families.into_values() {
            let absorbs = |unit: &UnitId| ops.iter().all(|op| units[*unit].declared.contains(op));
            let absorbers: Vec<UnitId> = units.keys().filter(absorbs).collect();
            let can_host = |unit: &UnitId| node(*unit).kind != Kind::Executable && node(*unit).family.is_none();
            let candidates: Vec<UnitId> = absorbers.iter().copied().filter(can_host).collect();
            let host = match candidates[..] {
                [] => None,
                [only] => Some(only),
                _ => most_used(structure, objects, &candidates, &ops),
            };
            match all.iter_mut().find(|group| host.is_some() && group.host == host) {
                Some(group) => group.ops.extend(ops),
                None if absorbers.is_empty() => {}
                None => all.push(Group { host, ops, absorbers: host.map_or(absorbers, |host| vec![host]) }),
            }
        }

        let mut group_of = ti_vec![None; units.len()];
        for (index, group) in all.iter().enumerate() {
            for unit in group.units() {
                group_of[unit] = Some(index);
            }
        }
        Self { all, group_of }
    }

    pub(crate) fn index_of(&self, unit: UnitId) -> Option<usize> {
        self.group_of.get(unit).copied().flatten()
    }

    pub(crate) fn of(&self, unit: UnitId) -> Option<&Group> {
        self.index_of(unit).map(|index| &self.all[index])
    }

    pub(crate) fn host_of(&self, unit: UnitId) -> Option<UnitId> {
        self.of(unit)?.host
    }

    pub(crate) fn are_together(&self, one: UnitId, other: UnitId) -> bool {
        self.index_of(one).is_some() && self.index_of(one) == self.index_of(other)
    }
}

/// The candidate that defines most of what the ops refer to, if any defines something.
fn most_used(
    structure: &Structure,
    objects: &ByNode<Vec<Symbols>>,
    candidates: &[UnitId],
    ops: &[UnitId],
) -> Option<UnitId> {
    let objects_of = |unit: UnitId| structure.units[unit].parts.iter().flat_map(|part| &objects[part.node]);
    let references = ops.iter().flat_map(|&op| objects_of(op)).flat_map(|symbols| &symbols.references);
    let used: FxHashSet<&str> = references.map(|reference| reference.name.as_str()).collect();
    let count = |unit: UnitId| {
        let definitions = objects_of(unit).flat_map(|symbols| &symbols.definitions);
        definitions.filter(|it| it.binding != Binding::Inline && used.contains(it.name.as_str())).count()
    };
    let counted = candidates.iter().map(|&unit| (count(unit), unit));
    counted.filter(|(count, _)| *count > 0).max().map(|(_, unit)| unit)
}
