//! Finds hazards without building: from the sources, and from the objects where they are up to date.

use std::sync::Arc;

use opforge_base::{ByNode, NodeId};
use opforge_linkage::{self as linkage, Code, Outside, Plan, Symbols, last_identifier, qualified};
use opforge_report as formats;
use opforge_toolchains::Language;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::component::Component;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Error;
use crate::event::Event;
use crate::left_to_loader::LeftToLoader;
use crate::plan::FreshObjects;
use crate::report::{Edge, Evidence, Report};
use crate::reporter::Reporter;
use crate::scanned::{Offered, Scanned, is_plain};
use crate::workspace::Workspace;

/// Stops a build on what the sources show for certain. Guesses and notes wait for the objects, which decide them.
pub(crate) fn before_build(
    workspace: &Workspace,
    keep: bool,
    reporter: &mut Reporter<'_>,
) -> Result<Arc<Scanned>, Error> {
    let whole = Component::whole(workspace);
    let (scanned, guessed) = scan(workspace, &whole, keep);
    // Reading the imports' binaries is left to the link plan, which is not made for every build.
    let mut hazards = from_sources(workspace, &whole, &guessed, &Offered::default()).diagnostics;
    hazards.retain(|hazard| {
        hazard.certain && reporter.severity_of(hazard.code.name(), hazard.severity) > Some(Severity::Note)
    });
    scanned.report(workspace, reporter, hazards);
    reporter.stop_on_error()?;
    Ok(scanned)
}

pub(crate) fn run(workspace: &Arc<Workspace>, keep: bool, reporter: &mut Reporter<'_>) -> Report {
    let whole = Component::whole(workspace);
    let (scanned, guessed) = scan(workspace, &whole, keep);
    let built = FreshObjects::take(workspace, &scanned);
    let fresh = |&node: &NodeId| match &built {
        Some(built) if whole.compiled.contains(&node) => built.objects(node),
        _ => Vec::new(),
    };
    let fresh: ByNode<Vec<Option<Symbols>>> = whole.nodes.iter().map(fresh).collect();
    let objects: ByNode<Vec<Symbols>> = fresh.iter().map(|fresh| fresh.iter().flatten().cloned().collect()).collect();
    let count = objects.iter().flatten().count();

    let mut edges = Vec::new();
    let mut add =
        |found: Vec<linkage::Edge>, evidence| edges.extend(found.into_iter().map(|edge| Edge::of(edge, evidence)));
    let offered = scanned.offered(workspace);
    let mut plan = from_sources(workspace, &whole, &guessed, &offered);
    let (into_imports, unlinked) = scanned.import_uses(workspace, &offered);
    add(linkage::declared_edges(&workspace.layout), Evidence::Declared);
    add(std::mem::take(&mut plan.edges), Evidence::Source);
    add(into_imports, Evidence::Source);
    if let Some(mut exact) = built.filter(|_| count > 0).and_then(|built| built.plan(&whole, objects)) {
        add(std::mem::take(&mut exact.edges), Evidence::Object);
        // With some objects missing, what they define would seem to be missing too.
        let has_all = count == guessed.iter().flatten().count()
            && !workspace.lacks_sources
            && workspace.imports.values().all(|import| import.is_complete || !import.asked.reached);
        plan = if has_all {
            with_device_code(exact, plan)
        } else {
            from_sources(workspace, &whole, &corrected(guessed, &fresh), &offered)
        };
    }

    scanned.report(workspace, reporter, plan.diagnostics.into_iter().chain(unlinked));
    for gap in scanned.gaps() {
        reporter.diagnose(gap);
    }
    for edge in &edges {
        reporter.emit(&Event::Edge(edge.clone()));
    }
    let (sources, unscanned) = (scanned.source_count(), scanned.unscanned_count());
    Report {
        sources,
        unscanned,
        objects: count,
        ..report(workspace, edges, plan.cycles, reporter.diagnostics().to_vec())
    }
}

/// The scan, and the symbols that it suggests.
fn scan(workspace: &Workspace, whole: &Component, keep: bool) -> (Arc<Scanned>, ByNode<Vec<Symbols>>) {
    let scanned = Scanned::new(workspace, whole.compiled.iter().copied(), keep);
    // A source that was not read may define what the others seem to need from elsewhere.
    let has_assembly = whole.compiled.iter().any(|&node| workspace.has(node, Language::Assembly));
    let trusted = scanned.unscanned_count() == 0 && !workspace.lacks_sources && !has_assembly;
    let symbols = whole.nodes.iter().map(|&node| scanned.symbols(workspace, node, trusted)).collect();
    (Arc::new(scanned), symbols)
}

fn from_sources(workspace: &Workspace, whole: &Component, symbols: &ByNode<Vec<Symbols>>, offered: &Offered) -> Plan {
    linkage::plan(&workspace.layout, symbols, &mut |nodes| {
        let bystander = !whole.compiled.contains(&nodes[0]);
        let libraries = nodes.iter().filter_map(|node| offered.get(node)).cloned().collect();
        let plain = !bystander && is_plain(workspace, nodes, offered);
        LeftToLoader::of(workspace, nodes).added_to(Outside { libraries, plain, bystander, ..Outside::default() })
    })
}

/// An object's symbols say little of its device code, so there the sources still count.
fn with_device_code(mut exact: Plan, guessed: Plan) -> Plan {
    let identifier = |hazard: &linkage::Diagnostic| hazard.name.as_deref().map(|name| last_identifier(name).to_owned());
    for hazard in guessed.diagnostics {
        if hazard.code == Code::DeviceSymbol || hazard.code == Code::DuplicateKernel && hazard.certain {
            exact.diagnostics.retain(|other| other.code != hazard.code || identifier(other) != identifier(&hazard));
            exact.diagnostics.push(hazard);
        }
    }
    exact
}

/// The scan's facts, less the uses that an up-to-date object does not have, and sure of those that it has.
fn corrected(mut guessed: ByNode<Vec<Symbols>>, fresh: &ByNode<Vec<Option<Symbols>>>) -> ByNode<Vec<Symbols>> {
    let pairs = guessed.iter_mut().zip(fresh).flat_map(|(guessed, fresh)| guessed.iter_mut().zip(fresh));
    for (guessed, object) in pairs.filter_map(|(guessed, object)| Some((guessed, object.as_ref()?))) {
        let used: FxHashSet<String> = object.references.iter().map(|reference| qualified(&reference.name)).collect();
        let identifiers: FxHashSet<&str> = used.iter().map(|name| last_identifier(name)).collect();
        let names: Vec<String> = guessed.references.iter().map(|reference| qualified(&reference.name)).collect();
        let mut overloads = FxHashMap::<&str, usize>::default();
        for name in &names {
            *overloads.entry(name).or_default() += 1;
        }
        let references = std::mem::take(&mut guessed.references).into_iter().zip(&names);
        let kept = references.filter(|(found, name)| found.device || identifiers.contains(last_identifier(name)));
        guessed.references.extend(kept.map(|(mut found, name)| {
            // Among overloads, the name does not say which.
            found.certain |= !found.device && used.contains(name) && overloads[name.as_str()] == 1;
            found
        }));
        guessed.initialisers = object.initialisers;
    }
    guessed
}

fn report(workspace: &Workspace, edges: Vec<Edge>, cycles: Vec<Vec<String>>, diagnostics: Vec<Diagnostic>) -> Report {
    let libraries = workspace.project.targets.iter().map(|target| formats::Library {
        name: target.name.clone(),
        family: target.family.clone(),
        kind: target.kind,
    });
    let (project, target) = (workspace.project.name.clone(), workspace.target.triple());
    let graph = formats::Graph { project, target, libraries: libraries.collect(), edges: Vec::new(), cycles };
    Report { edges, diagnostics, ..Report::of_graph(graph, workspace.document.path().into()) }
}
