//! Which binary holds the members of a static library whose state must exist once.

use std::collections::BTreeMap;

use opforge_base::NodeId;
use rustc_hash::FxHashSet;

/// A binary goes by the node that names it.
#[derive(Default)]
pub(crate) struct Homes {
    /// By a binary and a library that it absorbs.
    homes: BTreeMap<(NodeId, NodeId), NodeId>,
    /// The members that are in their home alone, each as a library and an index.
    single: FxHashSet<(NodeId, usize)>,
}

impl Homes {
    /// Keeps `objects` in `home` alone. Returns its new guests: the other `holders`, and those whose home they were.
    pub(crate) fn assign(
        &mut self,
        library: NodeId,
        objects: &[usize],
        holders: &[NodeId],
        home: NodeId,
    ) -> Vec<NodeId> {
        self.single.extend(objects.iter().map(|&object| (library, object)));
        let earlier = self.homes.iter().filter(|&(&(_, own), old)| own == library && holders.contains(old));
        let guests = earlier.map(|(&(guest, _), _)| guest).chain(holders.iter().copied());
        let guests: Vec<NodeId> = guests.filter(|&guest| guest != home).collect();
        self.homes.extend(guests.iter().map(|&guest| ((guest, library), home)));
        guests
    }

    /// The binary that holds this object in place of `binary`.
    pub(crate) fn of(&self, binary: NodeId, library: NodeId, object: usize) -> Option<NodeId> {
        self.homes.get(&(binary, library)).copied().filter(|_| self.single.contains(&(library, object)))
    }

    /// The binaries for which `home` holds this object.
    pub(crate) fn guests(&self, home: NodeId, library: NodeId, object: usize) -> impl Iterator<Item = NodeId> {
        let homes = self.single.contains(&(library, object)).then_some(&self.homes).into_iter().flatten();
        homes.filter(move |&(&(_, own), &own_home)| own == library && own_home == home).map(|(&(guest, _), _)| guest)
    }
}
