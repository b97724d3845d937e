//! `check --from`: the hazards of an existing build.

use indexmap::IndexMap;
use opforge_base::{ByNode, NodeId};
use opforge_linkage::{
    self as linkage, Binding, Class, Cycles, Definition, Dependency, Kind, Layout, Node, Symbols, audit,
};
use opforge_manifests::{Document, suggest};
use opforge_planner::configuration::target_of;
use opforge_planner::diagnostic::{Diagnostic, Fallible, usage};
use opforge_planner::event::Event;
use opforge_planner::report::{self, Edge, Report};
use opforge_planner::reporter::Reporter;
use opforge_report as formats;
use opforge_toolchains::{Abi, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::{Evidence, trimmed};
use crate::exports::Exports;
use crate::objects::Object;
use crate::project::{Generator, Project};
use crate::{ExistingBuild, api, files, fixes, gaps, hazards, read, text_of, windows};

pub(crate) fn run(existing: &ExistingBuild, reporter: &mut Reporter<'_>) -> Fallible<Report> {
    let like = &existing.like;
    let rules = like.deny.iter().map(|code| (code, true)).chain(like.allow.iter().map(|code| (code, false)));
    for (code, deny) in rules {
        reporter.add_rule(code, deny).map_err(|help| usage(format!("there is no diagnostic `{code}`"), help))?;
    }
    let mut project = read::project(&existing.directory, &like.profile)?;
    let target = match like.target {
        Some(_) => target_of(like)?,
        None if project.platform.is_windows() => project.platform,
        None => Target { abi: Abi::Msvc, ..project.platform },
    };
    let mut names: Vec<String> = project.targets.iter().map(|target| target.name.clone()).collect();
    if project.generator == Generator::CMake && target.is_windows() && target.abi != project.platform.abi {
        windows::cross(&mut project, target);
    }
    names.extend(project.targets.iter().map(|target| target.name.clone()));
    if let Some(name) = like.names.iter().find(|name| !names.contains(name)) {
        let help = suggest(name, names.iter().map(String::as_str));
        return Err(usage(format!("the build has no library or executable `{name}`"), help));
    }
    for target in &mut project.targets {
        target.is_optional &= !like.names.contains(&target.name);
    }
    let project = &project;
    let evidence = &Evidence::scan(project, target).with_objects();
    let imports = imports(project);
    let layout = &layout(project, target, &imports);
    let by_node = |symbols: &[Symbols]| by_node(evidence, &imports, symbols);
    let allows_twins = |flag: &String| ["allow-multiple", "muldefs", "FORCE"].iter().any(|part| flag.contains(part));
    let is_strict = |node: NodeId| !project.targets.get(node).is_some_and(|it| it.link_flags.iter().any(allows_twins));

    let compiles = || 0..project.compiles.len();
    let fresh = || evidence.objects.iter().filter_map(Object::symbols);
    let used = fresh().flat_map(|object| &object.references).map(|reference| &reference.name).collect();
    let exact = evidence.objects.iter().map(|it| it.symbols().map(|it| trimmed(it, &used)).unwrap_or_default());
    let guessed = compiles().map(|compile| evidence.scanned_symbols(compile));
    let mut edges: Vec<Edge> = Vec::new();
    let mut add = |found: Vec<linkage::Edge>, kind| edges.extend(found.into_iter().map(|edge| Edge::of(edge, kind)));
    add(linkage::declared_edges(layout), report::Evidence::Declared);
    add(audit(layout, &by_node(&guessed.collect::<Vec<_>>()), &is_strict).edges, report::Evidence::Source);
    add(audit(layout, &by_node(&exact.collect::<Vec<_>>()), &is_strict).edges, report::Evidence::Object);

    let merged = evidence.merged(imports.values().flatten());
    let symbols = by_node(&merged.symbols);
    let (found, exports) = (audit(layout, &symbols, &is_strict), Exports::new(evidence));
    let context = hazards::Context {
        evidence,
        layout,
        exports: &exports,
        merged: &merged,
        audit: &found,
        is_itemised: existing.is_itemised,
    };
    let mut hazards = context.find();
    hazards.extend(api::find(&context));
    hazards.extend(files::find(evidence));
    hazards.retain(|hazard| like.names.is_empty() || hazard.libraries.iter().any(|name| like.names.contains(name)));

    let sources =
        compiles().rev().filter_map(|it| Some((project.shown(&project.compiles[it].source), evidence.indices[it]?)));
    let (sources, document): (FxHashMap<&str, usize>, _) =
        (sources.collect(), Document::new(&project.top_file(), text_of(project.top_file()).unwrap_or_default()));
    for hazard in hazards {
        let index =
            hazard.place.as_ref().filter(|place| place.line.is_none()).and_then(|it| sources.get(it.file.as_str()));
        let located = match index {
            Some(&index) => evidence.scanned().locate_in(index, hazard),
            None => Some(hazard),
        };
        if let Some(hazard) = located {
            reporter.diagnose(Diagnostic::of_hazard(hazard, &document));
        }
    }
    for gap in gaps::find(evidence) {
        reporter.diagnose(gap);
    }
    if let Some((directory, mode)) = &existing.fixes {
        let outcome = fixes::apply(&context, &opforge_base::paths::normalise(directory)?, *mode, like.engine.dry_run)?;
        for diagnostic in outcome {
            reporter.diagnose(diagnostic);
        }
    }
    for edge in &edges {
        reporter.emit(&Event::Edge(edge.clone()));
    }

    let mut report = Report::of_graph(graph(project, target, layout, found.cycles.clone()), project.top_file().into());
    report.edges = edges;
    report.diagnostics = reporter.diagnostics().to_vec();
    report.sources = project.compiles.len();
    report.unscanned = compiles().filter(|&compile| evidence.facts(compile).is_none()).count();
    report.objects = fresh().count();
    Ok(report)
}

fn graph(project: &Project, target: Target, layout: &Layout, cycles: Vec<Vec<String>>) -> formats::Graph {
    let library = |(id, node): (NodeId, &Node)| formats::Library {
        name: node.name.clone(),
        family: None,
        kind: if id < project.targets.next_key() { node.kind } else { Kind::Import },
    };
    let libraries = layout.nodes.iter_enumerated().map(library).collect();
    formats::Graph { project: project.name.clone(), target: target.triple(), libraries, edges: Vec::new(), cycles }
}

/// By name, what each library from outside the project defines, if it can be read and is not the system's.
type Imports = IndexMap<String, FxHashSet<String>>;

fn imports(project: &Project) -> Imports {
    let libraries = project.targets.iter().flat_map(|target| &target.outside).filter(|library| !library.is_system);
    let files: IndexMap<&String, _> = libraries.filter_map(|it| Some((&it.name, it.file.as_ref()?))).collect();
    let read = |(name, file): (&String, _)| {
        Some((name.clone(), linkage::read::library(&std::fs::read(file).ok()?).ok()?.names))
    };
    files.into_iter().filter_map(read).collect()
}

/// The project's targets, and then the imports.
fn layout(project: &Project, target: Target, imports: &Imports) -> Layout {
    let numbers: FxHashMap<&String, NodeId> =
        project.targets.iter_enumerated().map(|(id, it)| (&it.name, id)).collect();
    let node = |name: &String, kind, place, deps| Node {
        name: name.clone(),
        kind,
        family: None,
        deps,
        exports: None,
        c_exports: Vec::new(),
        place,
    };
    let own = project.targets.iter().map(|own| {
        let on_windows = own.windows.imports.iter().filter(|_| target.is_windows());
        let linked = own.links.iter().filter(|link| !link.is_whole).map(|link| link.target);
        let outside =
            own.outside.iter().filter_map(|it| Some((project.targets.len() + imports.get_index_of(&it.name)?).into()));
        let deps = linked.chain(on_windows.filter_map(|name| numbers.get(name).copied())).chain(outside);
        let deps = deps.map(|node| Dependency { node, public: false, line: own.place.line.unwrap_or(1) });
        node(&own.name, own.kind, own.place.clone(), deps.collect())
    });
    let imported = imports.keys().map(|name| {
        let name = if numbers.contains_key(name) { &format!("{name} (prebuilt)") } else { name };
        node(name, Kind::Shared, Default::default(), Vec::new())
    });
    Layout {
        nodes: own.chain(imported).collect(),
        abi: target.abi,
        cycles: if target.is_windows() { Cycles::Error } else { Cycles::Link },
        infer: false,
        host_first: false,
        can_defer: false,
    }
}

/// From the symbols of each compile to those of each node.
fn by_node(evidence: &Evidence<'_>, imports: &Imports, symbols: &[Symbols]) -> ByNode<Vec<Symbols>> {
    let project = evidence.project;
    let own = project.targets.iter_enumerated().map(|(index, target)| {
        let mut symbols: Vec<Symbols> = project.absorbed(index).map(|compile| symbols[compile].clone()).collect();
        // What a plain build leaves out cannot fail it.
        for reference in symbols.iter_mut().filter(|_| target.is_optional).flat_map(|it| &mut it.references) {
            reference.certain = false;
        }
        symbols
    });
    let used: FxHashSet<&String> = symbols.iter().flat_map(|it| &it.references).map(|it| &it.name).collect();
    let imported = imports.iter().map(|(name, names)| {
        let used = used.iter().filter(|name| names.contains(**name));
        let definitions = used.map(|name| Definition::new(*name, Class::Function, Binding::Weak)).collect();
        vec![Symbols { source: name.clone(), definitions, ..Symbols::default() }]
    });
    own.chain(imported).collect()
}
