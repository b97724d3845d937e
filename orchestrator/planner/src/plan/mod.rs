//! Turns a workspace into the engine's actions, and runs them.
//!
//! The graph grows in three stages. It starts with the compiles, the device links, the archives, and one step for each
//! group of connected targets that plans its links from their objects' symbols. That step adds the links. On Windows
//! a last step reads the linked images and adds copies of the runtime DLLs that they import.

mod actions;
mod builtin;
mod compile;
pub(crate) mod compile_commands;
mod fast_path;
mod fresh_objects;
mod headers;
mod interface;
mod link;
mod link_files;
mod link_objects;
mod link_plan;
mod outcome;
mod outside;
mod rules;
mod run_paths;
mod runtime;
pub(crate) mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use opforge_base::{ByNode, Disk, NodeId, RealDisk, ti_vec};
use opforge_engine::{self as engine, ActionId, Graph, Notice};
use opforge_linkage::Kind;
use opforge_toolchains::{Options, Toolchain};
use rustc_hash::FxHashMap;

use crate::component::{Component, components};
use crate::diagnostic::Fallible;
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::event_adapter::EventAdapter;
use crate::outcome::{Artifact, Outcome};
use crate::paths::PROBES;
use crate::reporter::Reporter;
use crate::request::Request;
use crate::scanned::Scanned;
use crate::session::BuildSession;
use crate::workspace::Workspace;
use compile::Objects;
pub(crate) use fresh_objects::FreshObjects;
use rules::{OptionsId, Rules, Runner};
pub use runtime::runtime_dlls;

/// How often a build starts over because a source was saved after its compile.
const PASSES: usize = 8;

/// What the planner shares with the built-in actions that need the workspace.
pub(crate) struct Context {
    workspace: Arc<Workspace>,
    /// It gives the findings from objects their lines.
    scanned: Option<Arc<Scanned>>,
    toolchain: Arc<Toolchain>,
    runner: Arc<Runner>,
    /// By the address of the options.
    options: FxHashMap<usize, OptionsId>,
    /// Empty where the toolchain for a target that was not asked for is missing.
    objects: ByNode<Objects>,
    is_compiled: ByNode<bool>,
    /// By first node.
    components: BTreeMap<NodeId, Arc<Component>>,
    outside: outside::Cache,
}

/// The engine's front end for one pass.
struct Planner<'a, 'b> {
    context: Arc<Context>,
    reporter: &'a mut Reporter<'b>,
    /// Whether each is to be built.
    needed: ByNode<bool>,
    expansions: FxHashMap<ActionId, Expansion>,
    precompiled: fast_path::Sets,
    /// By node, the outputs of the device links of its binary.
    device_objects: FxHashMap<NodeId, Vec<camino::Utf8PathBuf>>,
    /// The objects whose host code a device link's output holds too.
    merged_objects: FxHashMap<camino::Utf8PathBuf, indexmap::IndexSet<camino::Utf8PathBuf>>,
    /// The libraries that the links wait for, and that this pass does not compile.
    missing_providers: Vec<NodeId>,
    /// Each with the node whose place it takes in the list.
    artifacts: Vec<(NodeId, Artifact)>,
}

enum Expansion {
    Links(Arc<Component>),
    Copies,
}

pub(crate) fn build(
    workspace: &Arc<Workspace>,
    scanned: Option<&Arc<Scanned>>,
    request: &Request,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Result<(Arc<Context>, Outcome), Error> {
    // Ctrl-C also ends a compiler that is being asked about itself, which is then no error of its own.
    let cancelled = |error| if request.engine.cancel.is_set() { Ok(None) } else { Err(error) };
    let result = run(workspace, scanned, request, session, reporter).or_else(cancelled);
    let result =
        result.and_then(|artifacts| Ok(session.report_timings(&workspace.paths, reporter).map(|()| artifacts)?));
    match reporter.require(ErrorKind::Failed, result)? {
        _ if request.engine.cancel.is_set() => Err(reporter.error(ErrorKind::Cancelled)),
        None => Err(reporter.error(ErrorKind::Failed)),
        Some((context, artifacts)) => {
            let ready = artifacts.iter().filter(|_| !request.engine.dry_run);
            for artifact in ready {
                reporter.emit(&Event::Artifact(artifact.clone()));
            }
            Ok((context, outcome::of(workspace, artifacts, request.program, session.take_sources())))
        }
    }
}

/// `None` if the build failed in a way that has been reported.
fn run(
    workspace: &Arc<Workspace>,
    scanned: Option<&Arc<Scanned>>,
    request: &Request,
    session: &mut BuildSession,
    reporter: &mut Reporter<'_>,
) -> Fallible<Option<(Arc<Context>, Vec<Artifact>)>> {
    let (paths, options) = (&workspace.paths, &request.engine);
    let mut session = session.enter(paths, reporter)?;
    if !options.dry_run {
        stored::discard(paths)?;
    }
    // A build of some targets starts with what they declare, and compiles more only if their links need it.
    let mut providers = ti_vec![false; workspace.layout.nodes.len()];
    let mut passes = 0;
    while passes < PASSES {
        if options.cancel.is_set() {
            return Ok(None);
        }
        reporter.next_evidence();
        let needed = workspace.needed();
        let components = components(workspace, &needed, &providers);
        let mut compiled = needed.clone();
        for &node in components.iter().flat_map(|component| &component.compiled) {
            compiled[node] = true;
        }

        let context = Context::new(workspace, scanned, workspace.toolchain(), &compiled, components, request.color)?;
        // A dry run would show its actions again in each pass.
        if options.dry_run && add_providers(&mut providers, &link_plan::estimated_providers(&context, &needed)) {
            continue;
        }
        let mut planner = Planner::new(context, reporter, needed);
        let mut graph = session.graph(planner.rules());
        planner.start(&mut graph)?;
        let summary = session.run_last(graph, &mut planner)?;
        if let Some(probes) = planner.context.toolchain.probes().filter(|_| !options.dry_run) {
            RealDisk.write(paths.private(PROBES).as_ref(), &probes)?;
        }
        if !options.dry_run {
            planner.context.runner.fingerprints.save();
        }
        if !summary.succeeded() {
            return Ok(None);
        }
        if add_providers(&mut providers, &planner.missing_providers) {
            continue;
        }
        passes += 1;
        if !summary.inputs_changed {
            if !options.dry_run && planner.needed.iter().all(|&needed| needed) {
                let objects = planner.context.objects.iter().chain(planner.device_objects.values()).flatten();
                fast_path::remove_unused(&planner.context.runner, &planner.precompiled, objects);
                session.remove_obsolete(|path| paths.is_product(path))?;
            }
            planner.artifacts.sort_by_key(|(node, _)| *node);
            return Ok(Some((planner.context, planner.artifacts.into_iter().map(|(_, artifact)| artifact).collect())));
        }
    }
    Err(std::io::Error::other(format!("sources changed during each of {PASSES} builds in a row")).into())
}

/// Whether there were any.
fn add_providers(providers: &mut ByNode<bool>, missing: &[NodeId]) -> bool {
    for &node in missing {
        providers[node] = true;
    }
    !missing.is_empty()
}

impl Context {
    /// Fails if a tool is missing for one of the nodes that are `required`.
    fn new(
        workspace: &Arc<Workspace>,
        scanned: Option<&Arc<Scanned>>,
        toolchain: Toolchain,
        required: &ByNode<bool>,
        components: Vec<Component>,
        color: bool,
    ) -> Fallible<Arc<Self>> {
        let objects = compile::name_objects(workspace, &toolchain, required)?;
        let (mut table, mut ids) = (Vec::new(), FxHashMap::default());
        for (.., options) in objects.keys().flat_map(|node| workspace.compiles(node)) {
            ids.entry(Arc::as_ptr(options).addr()).or_insert_with(|| {
                table.push(options.clone());
                OptionsId(table.len() as u32 - 1)
            });
        }
        let toolchain = Arc::new(toolchain);
        let runner = Runner::new(workspace.target, workspace.paths.clone(), toolchain.clone(), table, color);
        Ok(Arc::new(Self {
            workspace: workspace.clone(),
            scanned: scanned.cloned(),
            toolchain,
            runner: Arc::new(runner),
            is_compiled: required.clone(),
            options: ids,
            objects,
            components: components.into_iter().map(|component| (component.first(), Arc::new(component))).collect(),
            outside: outside::Cache::default(),
        }))
    }

    /// `options` must be the workspace's own.
    fn options_id(&self, options: &Options) -> OptionsId {
        self.options[&std::ptr::from_ref(options).addr()]
    }
}

impl<'a, 'b> Planner<'a, 'b> {
    fn new(context: Arc<Context>, reporter: &'a mut Reporter<'b>, needed: ByNode<bool>) -> Self {
        Self {
            precompiled: fast_path::choose_sets(&context),
            context,
            reporter,
            needed,
            expansions: FxHashMap::default(),
            device_objects: FxHashMap::default(),
            merged_objects: FxHashMap::default(),
            missing_providers: Vec::new(),
            artifacts: Vec::new(),
        }
    }

    fn rules(&self) -> Arc<Rules> {
        Arc::new(Rules { runner: self.context.runner.clone(), context: Some(self.context.clone()) })
    }

    fn start(&mut self, graph: &mut Graph) -> Fallible<()> {
        let context = self.context.clone();
        let (workspace, compiled) = (&context.workspace, &context.is_compiled);
        self.add_compile_commands(graph)?;
        for node in compiled.keys().filter(|&node| compiled[node]) {
            self.add_compiles(graph, node)?;
            if workspace.layout.nodes[node].kind == Kind::Static && self.needed[node] {
                self.add_archive(graph, node)?;
            }
        }
        for unit in workspace.structure.units.iter().filter(|unit| compiled[unit.owners[0]]) {
            self.add_device_links(graph, unit)?;
        }
        for component in context.components.values() {
            self.add_link_plan(graph, component.clone())?;
        }
        Ok(())
    }

    fn add_artifact(&mut self, node: NodeId, name: &str, path: &camino::Utf8Path) {
        let path = self.context.workspace.paths.absolute(path).into();
        self.artifacts.push((node, Artifact { name: name.to_owned(), path }));
    }
}

impl engine::Observer for Planner<'_, '_> {
    fn observe(&mut self, graph: &Graph, notice: Notice<'_>) {
        let workspace = &*self.context.workspace;
        EventAdapter { root: &workspace.paths.root, reporter: self.reporter }.observe(graph, notice);
    }
}

impl engine::Planner for Planner<'_, '_> {
    fn extend(&mut self, graph: &mut Graph, action: ActionId, outdated: bool) -> bool {
        let errors = self.reporter.error_count();
        let result = match self.expansions.remove(&action) {
            Some(Expansion::Links(component)) => self.add_links(graph, action, &component, outdated),
            Some(Expansion::Copies) => self.add_copies(graph, action, outdated),
            None => Ok(()),
        };
        let failed = result.map_err(|failure| self.reporter.diagnose(failure.0)).is_err();
        !failed && self.reporter.error_count() == errors
    }
}
