//! What would fail or misbehave, one module for each kind. Many instances of one cause are one diagnostic.
//!
//! What a step of planning tries to mend first, such as the order of initialisers, is reported by that step.

mod c_abi;
pub(crate) mod cycles;
mod data;
mod device;
mod duplicates;
mod kernels;
mod limits;
mod missing_export;
mod overrides;
mod runtimes;
mod sections;
mod singletons;
mod undeclared;
mod unresolved;

use indexmap::IndexMap;

use crate::diagnostic::{Code, Diagnostic, Place, Severity, list_users};
use crate::names::readable;
use crate::plan::Binary;
use crate::resolution::{Resolution, Site, Use};
use crate::structure::{ByUnit, UnitId};
pub use limits::MOST_EXPORTS;
pub(crate) use unresolved::has_unbound;

pub(crate) fn find(resolution: &Resolution<'_>, binaries: &ByUnit<Binary>) -> Vec<Diagnostic> {
    let checks = [
        undeclared::find,
        unresolved::find,
        duplicates::find,
        overrides::find,
        sections::find,
        missing_export::find,
        c_abi::find,
        data::find,
        device::find,
        singletons::find,
        kernels::find,
        runtimes::find,
    ];
    checks.into_iter().flat_map(|check| check(resolution)).chain(limits::find(resolution, binaries)).collect()
}

/// Those that do not depend on who writes the link lines and the export lists.
pub(crate) fn find_in_existing_build(resolution: &Resolution<'_>, binaries: &ByUnit<Binary>) -> Vec<Diagnostic> {
    let checks = [duplicates::find, data::find, device::find, singletons::find, kernels::find, runtimes::find];
    checks.into_iter().flat_map(|check| check(resolution)).chain(limits::find(resolution, binaries)).collect()
}

/// Each definition that `imports` lead to, with all its uses among them.
fn by_definition<'a, 'b>(
    resolution: &'b Resolution<'a>,
    imports: impl Iterator<Item = (&'b Use<'a>, Site<'a>)>,
) -> impl Iterator<Item = (Users<'a, 'b>, Site<'a>)> {
    let mut groups = IndexMap::new();
    for (found, site) in imports {
        let key = (site.unit, &site.definition.name);
        let (users, _) = groups.entry(key).or_insert((Users { resolution, uses: Vec::new() }, site));
        users.uses.push(found);
    }
    groups.into_values()
}

/// One or more uses of a symbol, as a diagnostic speaks of them.
struct Users<'a, 'b> {
    resolution: &'b Resolution<'a>,
    uses: Vec<&'b Use<'a>>,
}

impl<'a> Users<'a, '_> {
    fn names(&self) -> impl Iterator<Item = &'a str> {
        self.uses.iter().map(|found| self.resolution.name(found.unit))
    }

    /// The use that is shown: a certain one, if there is any.
    fn first(&self) -> &Use<'a> {
        self.uses.iter().find(|found| found.is_certain()).unwrap_or(&self.uses[0])
    }

    fn symbol(&self) -> String {
        readable(&self.first().reference.name)
    }

    /// "`a` uses" or "`a` and `b` use".
    fn subject(&self) -> String {
        list_users(self.names())
    }

    fn place(&self) -> Place {
        let first = self.first();
        first.symbols.map_or_else(|| self.resolution.node(first.unit).place.clone(), |symbols| symbols.place())
    }

    /// A diagnostic at the first use, about the users and then `others`.
    fn diagnostic(
        &self,
        code: Code,
        severity: Severity,
        message: String,
        help: String,
        others: &[UnitId],
    ) -> Diagnostic {
        let libraries = self.names().chain(others.iter().map(|&unit| self.resolution.name(unit)));
        let diagnostic = Diagnostic::new(code, severity, message, help).libraries(libraries).at(self.place());
        diagnostic.symbol(&self.first().reference.name).guess_unless(self.first().is_certain())
    }
}
