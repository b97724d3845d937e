//! Finds the objects that are up to date, with no process started and nothing written.

use std::path::PathBuf;
use std::sync::Arc;

use opforge_base::{ByNode, NodeId, RealDisk, ti_vec};
use opforge_engine::{Discovered, Engine, LocalExecutor, Options, Session};
use opforge_linkage::{Plan, Symbols};
use rustc_hash::FxHashSet;

use super::link_plan::plan;
use super::{Context, Planner};
use crate::component::Component;
use crate::event::Event;
use crate::reporter::Reporter;
use crate::scanned::Scanned;
use crate::workspace::Workspace;

pub(crate) struct FreshObjects {
    context: Arc<Context>,
    outdated: FxHashSet<PathBuf>,
}

impl FreshObjects {
    /// `None` if nothing was built here, or its state cannot be read.
    pub(crate) fn take(workspace: &Arc<Workspace>, scanned: &Arc<Scanned>) -> Option<Self> {
        let state = workspace.paths.private("state");
        let mut engine = Engine::open(Arc::new(RealDisk), Some(state.as_ref()).filter(|_| state.exists())?).ok()?;
        let nothing = ti_vec![false; workspace.layout.nodes.len()];
        let toolchain = workspace.toolchain().passive();
        let context = Context::new(workspace, Some(scanned), toolchain, &nothing, Vec::new(), false).ok()?;

        let mut outdated = FxHashSet::default();
        let mut collect = |event: &Event| {
            if let Event::Finished(action, _) = event {
                outdated.insert(action.output.clone());
            }
        };
        let mut reporter = Reporter::new(&mut collect);
        let mut planner = Planner::new(context.clone(), &mut reporter, nothing);
        let mut graph = engine.graph(planner.rules());
        context.objects.keys().try_for_each(|node| planner.add_compiles(&mut graph, node)).ok()?;
        let options = Options { dry_run: true, ..Options::default() };
        engine.run(&mut graph, &mut Session::new(Arc::new(LocalExecutor::new(None)), &options), &mut planner).ok()?;
        Some(Self { context, outdated })
    }

    /// For each of a node's sources, the symbols of its object if that is up to date.
    pub(crate) fn objects(&self, node: NodeId) -> Vec<Option<Symbols>> {
        let workspace = &self.context.workspace;
        let fresh = self.context.compiles(node).map(|compile| {
            let object = workspace.paths.absolute(&self.context.native_object(compile));
            let is_fresh = !self.outdated.contains(object.as_std_path());
            is_fresh.then(|| self.context.object_file(compile).symbols(&workspace.paths, &RealDisk).ok()).flatten()
        });
        fresh.chain(std::iter::repeat(None)).take(workspace.sources(node).count()).collect()
    }

    /// The plan that a build would make from these objects.
    pub(crate) fn plan(&self, component: &Component, objects: ByNode<Vec<Symbols>>) -> Option<Plan> {
        Some(plan(&self.context, component, objects, &RealDisk, &mut Discovered::default()).ok()?.plan)
    }
}
