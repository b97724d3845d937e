//! The steps that read the objects' symbols and plan the links.
//!
//! Each target's symbols go into a file of their own. An edit inside a function leaves that file as it was, so the
//! plan is not made again.

use std::collections::BTreeSet;
use std::sync::Arc;

use camino::Utf8PathBuf;
use indexmap::IndexSet;
use opforge_base::{ByNode, Disk, Hasher, NodeId, RealDisk};
use opforge_engine::{Action, Discovered, FileId, Graph};
use opforge_linkage::{self as linkage, ByUnit, Code, Kind, Outside, Plan, Role, Symbols, UnitId};
use opforge_toolchains::{Compile, Externals};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::actions::{add_action, decode, encode};
use super::builtin::Builtin;
use super::compile::has_device_link;
use super::outside::{Found, product};
use super::{Context, Expansion, Planner};
use crate::component::Component;
use crate::diagnostic::Fallible;
use crate::event::ActionKind;
use crate::left_to_loader::{self, LeftToLoader};
use crate::paths::Paths;
use crate::scanned::SourceFacts;
use crate::workspace::Workspace;

/// A plan, with what each of its binaries links from outside the project.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LinkPlan {
    pub plan: Plan,
    pub outsides: Vec<OutsideFiles>,
    /// An index into `outsides`; `None` for one that is not being built.
    pub outside_of: ByUnit<Option<usize>>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct OutsideFiles {
    pub files: Vec<Utf8PathBuf>,
    pub directories: Vec<Utf8PathBuf>,
    /// Whether the plan saw all that the linker will.
    pub complete: bool,
    /// Whether the linker must look for undefined symbols too, in a binary that leaves some to the loader.
    pub linker_judges: bool,
    /// The arguments that name what its prebuilt libraries need in turn.
    pub indirect: Vec<String>,
    /// As in [`Externals`].
    pub needs_only_runtime: bool,
}

impl Planner<'_, '_> {
    pub(super) fn add_link_plan(&mut self, graph: &mut Graph, component: Arc<Component>) -> Fallible<()> {
        let context = self.context.clone();
        let workspace = &context.workspace;
        let mut inputs = IndexSet::new();
        for &node in component.compiled.iter().filter(|&&node| !context.objects[node].is_empty()) {
            inputs.insert(context.add_symbols(graph, node)?);
        }
        let mut key = Hasher::default();
        key.field(format!("{:?} {:?}", component.layout, component.compiled));
        for &node in &component.compiled {
            key.field(format!("{:?}", LeftToLoader::of(workspace, &[node])));
        }
        key.field(encode(&SourceFacts::of(context.scanned.as_deref(), workspace, &component)));
        let units = component
            .compiled
            .iter()
            .filter_map(|&node| Some((node, &workspace.structure.units[workspace.structure.unit_of[node]?])));
        let links =
            units.map(|(node, unit)| (product(workspace.layout.nodes[node].kind), context.externals(&unit.nodes())));
        let mut distinct = IndexSet::new();
        for link in links {
            key.field(distinct.insert_full(link).0.to_le_bytes());
        }
        for (product, externals) in distinct {
            let query = context.toolchain.link_query(product, &externals)?;
            key.field(query.identity());
            inputs.extend(context.files(graph, query.tools()));
        }

        let name = &workspace.layout.nodes[component.first()].name;
        let builtin = Builtin::PlanLinks { first_node: component.first(), key: key.finish() };
        let output = workspace.paths.record("plans", name);
        let action = context.runner.builtin(graph, &builtin, inputs.into_iter().collect(), &output);
        let id = add_action(graph, ActionKind::Plan, name, Action { expands: true, ..action })?;
        self.expansions.insert(id, Expansion::Links(component));
        Ok(())
    }
}

/// An object, with what its symbols do not say of it.
#[derive(Serialize, Deserialize)]
pub(super) struct ObjectFile {
    source: String,
    object: String,
    /// The file that the symbols are read from.
    native: Utf8PathBuf,
    hides_symbols: bool,
    device_linked: bool,
}

impl ObjectFile {
    pub(super) fn symbols(&self, paths: &Paths, disk: &dyn Disk) -> Result<Symbols, String> {
        let bytes = disk.read(paths.absolute(&self.native).as_ref()).map_err(|error| error.to_string())?;
        let symbols = linkage::read::object(&bytes, self.hides_symbols);
        Ok(Symbols {
            source: self.source.clone(),
            object: self.object.clone(),
            device_linked: self.device_linked,
            ..symbols.map_err(|reason| format!("cannot read the object of {}: {reason}", self.source))?
        })
    }
}

pub(super) fn make(
    context: &Context,
    first_node: NodeId,
    disk: &dyn Disk,
    discovered: &mut Discovered,
) -> Result<LinkPlan, String> {
    let component = &*context.components[&first_node];
    let mut objects = ByNode::new();
    for &node in &component.nodes {
        let path = context.symbols_file(node);
        objects.push(match component.compiled.contains(&node) {
            true if context.objects[node].is_empty() => Vec::new(),
            true => decode(disk, &path).map_err(|error| error.to_string())?,
            // A program that was built before, and is not asked for now, keeps the exports that it uses.
            false => {
                discovered.consulted.push(path.clone());
                decode(disk, &path).unwrap_or_default()
            }
        });
    }
    plan(context, component, objects, disk, discovered)
}

/// For a dry run: the plan as the symbols of the last build, or none, would have it.
pub(super) fn estimate(context: &Context, component: &Component) -> Result<LinkPlan, String> {
    let symbols_of = |&node: &NodeId| {
        let known: Vec<Symbols> = decode(&RealDisk, &context.symbols_file(node)).unwrap_or_default();
        let known: FxHashMap<&str, &Symbols> = known.iter().map(|symbols| (symbols.source.as_str(), symbols)).collect();
        // With nothing known of an archived object, it is taken to be needed.
        let unknown = || Symbols { device_linked: true, ..Symbols::default() };
        context
            .compiles(node)
            .map(|compile| known.get(compile.source.as_str()).map_or_else(unknown, |&symbols| symbols.clone()))
            .collect()
    };
    let objects: ByNode<Vec<Symbols>> = component.nodes.iter().map(symbols_of).collect();
    let mut plan = plan(context, component, objects, &RealDisk, &mut Discovered::default())?;
    plan.plan.diagnostics.clear();
    // What has never been compiled may define the rest.
    let is_known = |&node: &NodeId| context.objects[node].is_empty() || context.symbols_file(node).exists();
    plan.plan.has_unbound &= component.compiled.iter().all(is_known);
    Ok(plan)
}

/// For a dry run: the libraries that the symbols of the last build call for, beside those that are compiled.
pub(super) fn estimated_providers(context: &Context, needed: &ByNode<bool>) -> Vec<NodeId> {
    let mut providers = Vec::new();
    for component in context.components.values().filter(|component| component.has_spare_libraries()) {
        // The dry run itself reports a plan that cannot be made.
        if let Ok(links) = estimate(context, component) {
            providers.extend(component.missing_providers(&links.plan, needed));
        }
    }
    providers
}

pub(super) fn plan(
    context: &Context,
    component: &Component,
    mut objects: ByNode<Vec<Symbols>>,
    disk: &dyn Disk,
    discovered: &mut Discovered,
) -> Result<LinkPlan, String> {
    for (objects, facts) in
        objects.iter_mut().zip(SourceFacts::of(context.scanned.as_deref(), &context.workspace, component))
    {
        // `check` may have only some of a target's objects.
        if objects.len() == facts.len() {
            for (symbols, facts) in objects.iter_mut().zip(facts) {
                facts.add_to(symbols);
            }
        }
    }
    let objects = &objects;
    let mut found = FxHashMap::<_, Arc<Found>>::default();
    let mut find = |nodes: &[NodeId], externals: Externals| -> Result<Option<Arc<Found>>, String> {
        if !component.compiled.contains(&component.nodes[nodes[0]]) {
            return Ok(None);
        }
        let defaults: BTreeSet<&String> =
            nodes.iter().flat_map(|&node| &objects[node]).flat_map(|symbols| &symbols.default_libraries).collect();
        let key = (product(component.layout.nodes[nodes[0]].kind), externals, defaults);
        if !found.contains_key(&key) {
            let new = context.find_outside(disk, key.0, &key.1, key.2.iter().copied().cloned().collect())?;
            new.report(discovered);
            found.insert(key.clone(), new);
        }
        Ok(found.get(&key).cloned())
    };
    let workspace = &context.workspace;
    let mut plan_with = |from_programs: &[String]| {
        let mut error = None;
        let plan = linkage::plan(&component.layout, objects, &mut |nodes| {
            let global = component.global(nodes);
            let found = find(nodes, context.externals(&global)).map_err(|message| error = Some(message));
            let Ok(Some(found)) = found else { return Outside { bystander: true, ..Outside::default() } };
            let mut outside = LeftToLoader::of(workspace, &global).added_to(found.outside.clone());
            if component.layout.nodes[nodes[0]].kind == Kind::Module {
                outside.undefined.extend_from_slice(from_programs);
            }
            outside
        });
        error.map_or(Ok(plan), Err)
    };
    let mut plan = plan_with(&[])?;
    if plan.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::UnresolvedSymbol) {
        let from_programs = left_to_loader::defined_by_unbuilt_programs(workspace, component);
        if !from_programs.is_empty() {
            plan = plan_with(&from_programs)?;
        }
    }

    let mut outsides = IndexSet::new();
    let mut outside_of = ByUnit::new();
    for (index, binary) in plan.binaries.iter_enumerated() {
        let parts = if let Role::Front(body) = binary.role { &plan.binaries[body].parts } else { &binary.parts };
        let externals = context.externals_of(component, &plan, index);
        let mut linked = binary.objects.iter().map(|&(node, index)| &objects[node][index]);
        let is_plain = externals.is_plain() && binary.wrapped.is_empty();
        let files = find(parts, externals)?.map(|found| OutsideFiles {
            needs_only_runtime: is_plain && linked.all(|object| found.serves_with_runtime_alone(object)),
            files: found.files().cloned().collect(),
            directories: found.inputs.directories.clone(),
            complete: found.outside.complete,
            linker_judges: !found.outside.complete
                || found.inputs.forbids_undefined
                || found.outside.callers.iter().any(|caller| !caller.is_shared),
            indirect: found.indirect.clone(),
        });
        outside_of.push(files.map(|files| outsides.insert_full(files).0));
    }
    Ok(LinkPlan { plan, outsides: outsides.into_iter().collect(), outside_of })
}

impl Context {
    fn add_symbols(&self, graph: &mut Graph, node: NodeId) -> Fallible<FileId> {
        let name = &self.workspace.layout.nodes[node].name;
        let objects: Vec<ObjectFile> = self.compiles(node).map(|compile| self.object_file(compile)).collect();
        let inputs = self.files(graph, objects.iter().map(|object| &object.native));
        let output = self.workspace.paths.record("symbols", name);
        let action = self.runner.builtin(graph, &Builtin::Symbols(objects), inputs, &output);
        let output = action.outputs[0];
        add_action(graph, ActionKind::Plan, name, action).map(|_| output)
    }

    pub(super) fn object_file(&self, compile: Compile<'_>) -> ObjectFile {
        ObjectFile {
            source: compile.source.to_string(),
            object: compile.object.to_string(),
            native: self.native_object(compile),
            hides_symbols: compile.options.hides_symbols(),
            device_linked: has_device_link(compile.language, compile.options),
        }
    }

    fn symbols_file(&self, node: NodeId) -> std::path::PathBuf {
        let Workspace { paths, layout, .. } = &*self.workspace;
        paths.absolute(&paths.record("symbols", &layout.nodes[node].name)).into()
    }

    /// A front has no code, so it needs nothing but the same driver as its body.
    pub(super) fn externals_of(&self, component: &Component, plan: &Plan, binary: UnitId) -> Externals {
        match plan.binaries[binary].role {
            Role::Front(body) => {
                Externals { cxx: self.externals_of(component, plan, body).cxx, ..Externals::default() }
            }
            _ => self.externals(&component.global(&plan.binaries[binary].parts)),
        }
    }
}
