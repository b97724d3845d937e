//! Weak and common definitions that another library of their group overrides.
//!
//! A merged library keeps one definition of a name. So each library whose own would lose gives it up, and imports the
//! winner.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::groups::Group;
use crate::layout::{Abi, Kind};
use crate::link_order;
use crate::resolution::{Resolution, Site};
use crate::structure::UnitId;
use crate::symbols::{Binding, Class};

pub(crate) fn resolve(resolution: &mut Resolution<'_>) {
    for group in resolution.groups.all.clone() {
        for (loser, winner) in contests(resolution, &group) {
            let key = (loser.unit, loser.definition.name.as_str());
            let is_program = resolution.node(winner.unit).kind == Kind::Executable;
            let is_elf = resolution.layout.abi == Abi::Linux;
            if is_program && is_elf && !loser.definition.hidden && !winner.definition.hidden {
                resolution.overrides.interposed.insert(key);
            } else if !is_program && can_import(resolution, &loser) {
                resolution.contents[loser.unit].defined.remove(key.1);
                resolution.overrides.winners.insert(key, winner);
            } else {
                resolution.overrides.stuck.insert(key, [loser, winner]);
            }
        }
    }
}

/// Code reaches what it takes to be in its own binary by a 32-bit offset, and only a call can be forwarded from there.
fn can_import(resolution: &Resolution<'_>, loser: &Site<'_>) -> bool {
    let definition = loser.definition;
    resolution.layout.abi == Abi::Linux && !definition.hidden
        || definition.class == Class::Function && !resolution.takes_address(loser.unit, &definition.name)
}

/// Each definition that would lose, with the one that would win.
fn contests<'a>(resolution: &Resolution<'a>, group: &Group) -> Vec<(Site<'a>, Site<'a>)> {
    let units = group.units();
    let is_program = |unit: &UnitId| resolution.node(*unit).kind == Kind::Executable;
    let programs: Vec<UnitId> = group.absorbers.iter().copied().filter(is_program).collect();
    let sites = units.iter().chain(&programs).flat_map(|&unit| resolution.contents[unit].defined.values());
    // A scan cannot tell a weak definition from one that it is not sure of.
    let weak = sites.filter(|site| site.definition.binding.can_be_overridden() && !site.symbols.scanned);
    let names: FxHashSet<&str> = weak.map(|site| site.definition.name.as_str()).collect();
    if names.is_empty() {
        return Vec::new();
    }

    let order = link_order::merged(resolution, group.absorbers[0], &units);
    // Several objects of one library may define a name, and the first of those counts.
    let mut places = FxHashMap::default();
    for (place, object) in order.iter().enumerate() {
        for definition in object.symbols.definitions.iter().filter(|it| names.contains(it.name.as_str())) {
            places.entry((object.unit, definition.name.as_str())).or_insert(place);
        }
    }
    let rank = |site: &Site<'_>| {
        let size = if site.definition.binding == Binding::Common { site.definition.size } else { 0 };
        (site.definition.binding, Reverse(size), places.get(&(site.unit, site.definition.name.as_str())).copied())
    };
    let mut contests = Vec::new();
    for name in names {
        let site_in = |&unit: &UnitId| resolution.contents[unit].defined.get(name).copied();
        let sites: Vec<Site<'a>> = units.iter().filter_map(site_in).collect();
        let Some(best) = sites.iter().copied().min_by_key(rank) else { continue };
        let mut pairs: Vec<_> = sites.into_iter().map(|site| (site, best)).collect();
        for own in programs.iter().filter_map(site_in) {
            pairs.push(if rank(&own) < rank(&best) { (best, own) } else { (own, best) });
        }
        pairs.retain(|(loser, winner)| loser.unit != winner.unit && loser.definition.binding.can_be_overridden());
        contests.extend(pairs);
    }
    contests
}
