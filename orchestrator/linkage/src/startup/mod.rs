//! Makes initialisers and destructors run in the order of the merged library.
//!
//! A loader initialises a library after those that it needs. Where that can give the order, it is used: each op is
//! made to need the one before it, and a host is [`split`] so as to come first. Where it cannot, as with priorities,
//! interleaved buckets or ops that use each other, a [`runner`] does the loader's work.

mod init_order;
mod runner;
mod split;

use opforge_base::{Set, reach};
use rustc_hash::FxHashSet;

use crate::diagnostic::Diagnostic;
use crate::graph::{self, dependencies_first};
use crate::groups::Group;
use crate::layout::{Abi, Kind};
use crate::link_order::{self, Definers, Placed};
use crate::plan::Binary;
use crate::resolution::Resolution;
use crate::structure::{ByUnit, UnitId};
use crate::symbols::Symbols;
pub(crate) use init_order::in_one_order;
pub(crate) use split::leader;

/// Who puts a group's initialisers in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OrderedBy {
    Loader,
    Runner,
    /// Nothing does, since that would make a program load ops that it did not ask for, or `host-first` is off.
    Nobody,
}

/// Adds needs, runners, and fronts after the units' binaries. `orders` has each group's objects, in merged order.
pub(crate) fn arrange(
    resolution: &Resolution<'_>,
    binaries: &mut ByUnit<Binary>,
    orders: &[Vec<Placed<'_>>],
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let groups = &resolution.groups;
    let original_cycles = cycles(binaries, |_, _| false);
    let mut methods = Vec::new();
    for (group, order) in groups.all.iter().zip(orders) {
        let cycle = original_cycles.iter().find(|cycle| group.host.is_some_and(|host| cycle.contains(&host)));
        let startup = Startup::new(resolution, binaries, group, order, cycle.map_or(&[][..], Vec::as_slice));
        let method = startup.ordered_by();
        diagnostics.extend(in_one_order(resolution, group.absorbers[0], order));
        if method == OrderedBy::Nobody && resolution.layout.host_first {
            diagnostics.push(init_order::taken_apart(resolution, &startup.active));
        }
        let active = startup.active;
        match method {
            OrderedBy::Loader => chain(binaries, group, &active),
            OrderedBy::Runner => runner::add(resolution, binaries, &group.units(), order),
            OrderedBy::Nobody => {}
        }
        methods.push(method);
    }
    let ordered_by = |unit: UnitId| groups.index_of(unit).map(|group| methods[group]);

    let mut hosts = Set::default();
    for cycle in &original_cycles {
        split::load_foundations_first(resolution, binaries, cycle);
        for &host in cycle.iter().filter(|&&unit| split::is_host(resolution, unit, cycle)) {
            hosts.insert(host);
            let has_runner = ordered_by(host) == Some(OrderedBy::Runner);
            diagnostics.extend(split::put_first(resolution, binaries, host, cycle, has_runner));
        }
    }

    // A host that was not split has no initialisers, a runner, or a finding of its own.
    let is_ordered = |from: UnitId, to: UnitId| {
        let is_op = resolution.is_unit(to) && resolution.node(to).family.is_some();
        hosts.contains(&from) && is_op || groups.are_together(from, to) && ordered_by(from) == Some(OrderedBy::Runner)
    };
    for cycle in cycles(binaries, is_ordered) {
        let units: Vec<UnitId> = cycle.iter().copied().filter(|&unit| initialises(resolution, unit)).collect();
        let is_in_order =
            |&unit: &UnitId| ordered_by(unit) == Some(OrderedBy::Loader) && groups.are_together(unit, units[0]);
        if units.len() < 2 || units.iter().all(is_in_order) {
            continue;
        }
        let is_free = |&unit: &UnitId| resolution.is_unit(unit) && binaries[unit].reports_to.is_none();
        let can_run = resolution.is_own() && resolution.layout.host_first && cycle.iter().all(is_free);
        match by_needs(resolution, &cycle).filter(|_| can_run) {
            Some(order) => runner::add(resolution, binaries, &cycle, &order),
            None => diagnostics.push(init_order::in_cycle(resolution, &units)),
        }
    }
    split::separate_python_modules(resolution, binaries);
    diagnostics
}

fn initialises(resolution: &Resolution<'_>, unit: UnitId) -> bool {
    let has_entry_point =
        || resolution.layout.abi != Abi::Linux && resolution.contents[unit].defined.contains_key("DllMain");
    resolution.is_unit(unit) && (has_entry_point() || resolution.members(unit).any(|symbols| symbols.initialisers))
}

fn cycles(binaries: &ByUnit<Binary>, skip: impl Fn(UnitId, UnitId) -> bool) -> Vec<Vec<UnitId>> {
    let edges = binaries.iter_enumerated().flat_map(|(from, binary)| binary.loaded().map(move |to| (from, to)));
    graph::cycles(edges.filter(|&(from, to)| !skip(from, to)))
}

/// The objects of libraries in a cycle, if some initialiser needs another library's and an order satisfies them all.
fn by_needs<'a>(resolution: &Resolution<'a>, cycle: &[UnitId]) -> Option<Vec<Placed<'a>>> {
    let objects: Vec<Placed<'a>> =
        cycle.iter().flat_map(|&unit| link_order::merged(resolution, unit, &[unit])).collect();
    let definers = Definers::new(&objects);
    let mut needs = Vec::new();
    for object in &objects {
        let needed = definers.needed_by(&objects, object.symbols).into_iter().map(|(index, _)| objects[index].unit);
        needs.extend(needed.filter(|&unit| unit != object.unit).map(|unit| (object.unit, unit)));
    }
    if needs.is_empty() || !graph::cycles(needs.iter().copied()).is_empty() {
        return None;
    }
    let needed = |unit: UnitId| needs.iter().filter(|(from, _)| *from == unit).map(|(_, to)| *to).collect();
    let units = dependencies_first(cycle.iter().copied(), needed);
    Some(units.into_iter().flat_map(|unit| objects.iter().copied().filter(move |it| it.unit == unit)).collect())
}

/// Has each op need the one before it.
///
/// In a cycle, glibc starts its search at the library that it mapped last and follows `DT_NEEDED` in order. So an op
/// names its host first, and the host names the ops in their order.
fn chain(binaries: &mut ByUnit<Binary>, group: &Group, active: &Set<UnitId>) {
    let ops: Vec<UnitId> = active.iter().copied().filter(|&unit| Some(unit) != group.host).collect();
    for pair in ops.windows(2) {
        binaries[pair[1]].need(pair[0]);
    }
    let Some(host) = group.host.filter(|_| ops.len() > 1) else { return };
    binaries[host].needs.sort_by_key(|need| active.get_index_of(&need.binary));
    for &op in &group.ops {
        binaries[op].needs.sort_by_key(|need| need.binary != host);
    }
}

/// What one group does when it is loaded and unloaded.
struct Startup<'a, 'b> {
    resolution: &'b Resolution<'a>,
    binaries: &'b ByUnit<Binary>,
    group: &'b Group,
    order: &'b [Placed<'a>],
    /// The cycle that its host is in, or nothing.
    cycle: &'b [UnitId],
    /// The units that do anything, in the order of the first thing that each does.
    active: Set<UnitId>,
}

impl<'a, 'b> Startup<'a, 'b> {
    fn new(
        resolution: &'b Resolution<'a>,
        binaries: &'b ByUnit<Binary>,
        group: &'b Group,
        order: &'b [Placed<'a>],
        cycle: &'b [UnitId],
    ) -> Self {
        let acting = order.iter().filter(|object| object.symbols.starts() || object.symbols.finishes());
        Self { resolution, binaries, group, order, cycle, active: acting.map(|object| object.unit).collect() }
    }

    fn ordered_by(&self) -> OrderedBy {
        if !self.resolution.layout.host_first {
            return OrderedBy::Nobody;
        }
        if self.active.len() < 2 {
            return OrderedBy::Loader;
        }
        if self.is_taken_apart() {
            return OrderedBy::Nobody;
        }
        let loader_can =
            self.goes_library_by_library() && self.ops_need_only_earlier_ones() && self.host_has_its_place();
        if loader_can { OrderedBy::Loader } else { OrderedBy::Runner }
    }

    /// Whether a program or module loads some of the active ops and not the others.
    fn is_taken_apart(&self) -> bool {
        let tops = self.binaries.keys().filter(|&unit| self.binaries[unit].kind != Kind::Shared);
        tops.map(|top| reach([top], |unit| self.binaries[unit].loaded())).any(|loaded| {
            let count = self.active.iter().filter(|unit| loaded.contains(*unit)).count();
            count > 0 && count < self.active.len()
        })
    }

    /// Whether each library is done before the next one starts, at both ends of the program.
    fn goes_library_by_library(&self) -> bool {
        let rank = |object: &Placed<'_>| self.active.get_index_of(&object.unit);
        let acting = self.order.iter().filter(|object| object.symbols.starts() || object.symbols.finishes());
        let priorities_agree = |is_finaliser: bool| {
            let hooks = self.order.iter().flat_map(|it| it.symbols.startup.hooks.iter().map(move |hook| (hook, it)));
            let mut hooks: Vec<_> = hooks.filter(|(hook, _)| hook.is_finaliser == is_finaliser).collect();
            hooks.sort_by_key(|(hook, _)| hook.priority);
            hooks.iter().map(|(_, object)| rank(object)).is_sorted()
        };
        // A function's static is destroyed before all that was built earlier, and a finaliser runs before any
        // destructor, whichever libraries they are in.
        let finishing: Vec<&Placed<'_>> = self.order.iter().filter(|object| object.symbols.finishes()).collect();
        let is_out_of_turn = |object: &&Placed<'_>| {
            let startup = &object.symbols.startup;
            startup.exits_late || startup.hooks.iter().any(|hook| hook.is_finaliser)
        };
        let ends_in_turn =
            finishing.iter().all(|object| object.unit == finishing[0].unit) || !finishing.iter().any(is_out_of_turn);
        acting.map(rank).is_sorted() && priorities_agree(false) && ends_in_turn
    }

    fn ops_need_only_earlier_ones(&self) -> bool {
        let beside_host = |unit: UnitId| self.binaries[unit].loaded().filter(|&next| Some(next) != self.group.host);
        let mut ops = self.active.iter().enumerate().filter(|(_, unit)| Some(**unit) != self.group.host);
        ops.all(|(rank, &op)| reach([op], beside_host).iter().all(|unit| self.active.get_index_of(unit) <= Some(rank)))
    }

    fn host_has_its_place(&self) -> bool {
        let Some(host) = self.group.host else { return true };
        let is_in_cycle = self.group.ops.iter().any(|op| self.cycle.contains(op));
        let does = |is_host: bool, act: fn(&Symbols) -> bool| {
            self.order.iter().any(|object| (object.unit == host) == is_host && act(object.symbols))
        };
        let acts: [fn(&Symbols) -> bool; 2] = [Symbols::starts, Symbols::finishes];
        if !acts.iter().any(|&act| does(true, act) && does(false, act)) {
            // Entered through an op, a cycle would run that op last.
            let mut others = self.binaries.iter_enumerated().filter(|(unit, _)| !self.is_member(*unit));
            let is_entered = others.any(|(_, other)| other.loaded().any(|it| it != host && self.is_member(it)));
            return !is_in_cycle || !is_entered && !self.may_be_opened_through_an_op(host);
        }
        match self.active.get_index_of(&host) {
            Some(0) => is_in_cycle && does(true, Symbols::starts) && self.can_split(host),
            rank => !is_in_cycle && rank == Some(self.active.len() - 1),
        }
    }

    /// Whether `dlopen` of one op would bring in a host that calls the others.
    fn may_be_opened_through_an_op(&self, host: UnitId) -> bool {
        let mut needs = self.binaries[host].needs.iter();
        self.resolution.layout.abi == Abi::Linux
            && needs.any(|need| self.is_member(need.binary) && !need.symbols.is_empty())
            && !self.order.iter().any(|object| object.symbols.is_lto)
    }

    fn is_member(&self, unit: UnitId) -> bool {
        self.resolution.groups.are_together(unit, self.group.ops[0])
    }

    /// Whether the host's body can be loaded without its ops, with nothing lost by it.
    fn can_split(&self, host: UnitId) -> bool {
        let resolution = self.resolution;
        let deferred = split::to_defer(resolution, self.binaries, host, self.cycle);
        if resolution.node(host).kind != Kind::Shared
            || split::obstacle(resolution, self.binaries, host, &deferred).is_some()
        {
            return false;
        }
        let needs = self.binaries[host].needs.iter().filter(|need| deferred.contains(&need.binary));
        let imports: FxHashSet<&String> = needs.flat_map(|need| &need.symbols).collect();
        if resolution.layout.abi != Abi::Linux {
            // A call would load the op, and run its initialisers in the middle of the host's.
            let mut uses = resolution.members(host).flat_map(|symbols| &symbols.startup.uses);
            return !uses.any(|(name, is_called)| *is_called && imports.contains(name));
        }
        // With symbols left undefined in the body, one op could not be opened alone. That is still better than to
        // lose link-time optimisation, or to run another library of the cycle before the host.
        let has_outsider = self.cycle.iter().any(|&unit| !self.is_member(unit) && initialises(resolution, unit));
        imports.is_empty() || has_outsider || self.order.iter().any(|object| object.symbols.is_lto)
    }
}
