//! Links that another tool makes: what crosses between its binaries, and the hazards that follow whatever it exports.

use opforge_base::{ByNode, NodeId};

use crate::diagnostic::Diagnostic;
use crate::layout::Layout;
use crate::outside::Outside;
use crate::plan::{Binary, Edge, Need};
use crate::resolution::{Bound, Links, Use, load_edges};
use crate::resolve::resolve;
use crate::structure::{ByUnit, Structure};
use crate::symbols::{Definition, Reference, Symbols};
use crate::{hazards, names, planning, startup};

pub struct Audit<'a> {
    pub edges: Vec<Edge>,
    pub crossings: Vec<Crossing<'a>>,
    /// The libraries of each cycle.
    pub cycles: Vec<Vec<String>>,
    /// Nothing here is about a missing edge or export: the caller knows how those are written.
    pub diagnostics: Vec<Diagnostic>,
}

/// A use by host code that its own binary does not satisfy.
pub struct Crossing<'a> {
    /// The binary's node.
    pub user: NodeId,
    pub symbols: &'a Symbols,
    pub reference: &'a Reference,
    /// `None` if no shared library holds a definition.
    pub provider: Option<Provider<'a>>,
}

#[derive(Clone, Copy)]
pub struct Provider<'a> {
    pub node: NodeId,
    /// Whether it is among the user's dependencies.
    pub declared: bool,
    pub symbols: &'a Symbols,
    pub definition: &'a Definition,
}

/// A node's dependencies are its whole link line. `is_strict` says of a node whether its
/// link refuses a symbol that is defined twice.
pub fn audit<'a>(
    layout: &'a Layout,
    objects: &'a ByNode<Vec<Symbols>>,
    is_strict: &dyn Fn(NodeId) -> bool,
) -> Audit<'a> {
    let structure = Structure::new(layout);
    let outside = structure.units.iter().map(|unit| Outside { plain: is_strict(unit.owners[0]), ..Outside::default() });
    let outside = outside.collect();
    let mut resolution = resolve(Links::Existing, layout, structure, objects, outside);
    resolution.uses.retain(|found| !is_incidental(found));

    let units = &resolution.structure.units;
    let mut binaries: ByUnit<Binary> =
        units.keys().map(|unit| planning::binary(&resolution, unit, &[], Vec::new())).collect();
    for (from, to) in load_edges(&resolution).into_keys() {
        binaries[from].needs.push(Need { binary: to, ..Need::default() });
    }
    let mut diagnostics = hazards::cycles::all(&resolution);
    let cycles = diagnostics.iter().map(|cycle| cycle.libraries.clone()).collect();
    diagnostics.extend(hazards::find_in_existing_build(&resolution, &binaries));
    diagnostics.extend(startup::arrange(&resolution, &mut binaries, &[]));

    let crossings = resolution.uses.iter().filter(|found| !found.reference.device).filter_map(|found| {
        let provider = found.provider().map(|site| Provider {
            node: units[site.unit].owners[0],
            declared: matches!(found.binding, Bound::Declared(_)),
            symbols: site.symbols,
            definition: site.definition,
        });
        Some(Crossing {
            user: units[found.unit].owners[0],
            symbols: found.symbols?,
            reference: found.reference,
            provider,
        })
    });
    Audit { crossings: crossings.collect(), edges: planning::edges(&resolution), cycles, diagnostics }
}

/// A library that is not linked happens to have what the user can do without, or gets from the language's runtime.
fn is_incidental(found: &Use<'_>) -> bool {
    let name = &found.reference.name;
    let is_runtimes = || names::is_standard(name) || names::is_allocator(name) || names::may_come_from_toolchain(name);
    matches!(found.binding, Bound::Inferred(_)) && (found.reference.weak || found.symbols.is_none() || is_runtimes())
}
