//! The steps from a manifest's text to a workspace: read it, find its imports, run its generators, match its globs.

use opforge_base::NodeId;
use opforge_linkage::{self as linkage, Structure};
use opforge_manifests::{self as manifests, Document, Goal, Manifest, Problem, Project, Selection, Trace, suggest};
use opforge_toolchains::{Abi, Target};

use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Failure, Fallible, Severity, usage};
use crate::error::{Error, ErrorKind};
use crate::generate::Generation;
use crate::imports::{self, Facts, Search};
use crate::python::{self, Editable};
use crate::reporter::Reporter;
use crate::request::{Request, WheelRequest};
use crate::session::BuildSession;
use crate::workspace::options::CompileOptions;
use crate::workspace::{Workspace, layout};

impl Workspace {
    /// With a `session` it is for a build: the generators run, and a missing import is an error. With none, no process
    /// starts, and what is missing is only noted. `trace` is filled in even if it fails.
    ///
    /// `waiting` names the generators that need what is being built.
    pub(crate) fn open(
        request: &Request,
        session: Option<&mut BuildSession>,
        waiting: &[String],
        trace: &mut Trace,
        reporter: &mut Reporter<'_>,
    ) -> Result<Self, Error> {
        let (mut document, mut configuration) =
            reporter.require(ErrorKind::Usage, Configuration::of(request, trace))?;
        let editable = Editable::adopt(request, &mut configuration);
        remark((Vec::new(), editable.note().into_iter().collect()), &document, reporter);
        let request = &Request { options: editable.options_with(request), ..request.clone() };
        let (target, paths) = (configuration.target, &configuration.paths);
        let selection = Selection {
            syntax: request.syntax(),
            options: request.options.clone(),
            profile: request.profile.clone(),
            platforms: platforms(target),
            variable: Some(opforge_base::env::var),
            target: target.triple(),
            build_dir: paths.build_dir(),
            generated: paths.generated(),
        };
        let is_building = session.is_some();
        let mut facts = Facts::new(&configuration, is_building);
        let manifest = Manifest::read(&mut document, &selection, &mut |name| facts.ask(name), trace);
        let mut manifest = manifest.map_err(|problems| refuse(problems, &document, reporter))?;
        let rules = add_rules(request, &manifest, &document, reporter);
        reporter.require(ErrorKind::Usage, rules)?;
        let is_for_wheel = request.wheel.is_some();
        let names = if is_for_wheel { &manifest.loadable_libraries() } else { &request.names };
        let reached = manifest.reach(Goal { names, waiting }, &document, trace);
        let mut reached = reached.map_err(|problems| refuse(problems, &document, reporter))?;
        let postponed = if request.may_compile { Vec::new() } else { reached.postpone_compiled_generators() };
        let lacks_generators = !postponed.is_empty();
        remark((Vec::new(), postponed), &document, reporter);
        let errors = reporter.error_count();
        facts.report(manifest.assumptions(), &document, trace, reporter);
        if is_building && reporter.error_count() > errors {
            return Err(reporter.error(ErrorKind::Failed));
        }
        remark(manifest.take_remarks(), &document, reporter);

        // A toolkit that is missing should not keep anyone waiting for the generators.
        let (made, prebuilt): (Vec<_>, Vec<_>) =
            reached.imports.iter().partition(|import| import.lies_in(&selection.generated));
        let search =
            Search { document: &document, configuration: &configuration, is_building, is_required: is_building };
        let mut found = search.run(&mut manifest, &prebuilt, &mut facts, trace, reporter)?;
        let generation = Generation { request, paths, document: &document, reached: &reached, waiting };
        let generated = generation.run(session, trace, reporter)?;
        let search =
            Search { is_required: search.is_required && !generated.is_outdated && !lacks_generators, ..search };
        found.extend(search.run(&mut manifest, &made, &mut facts, trace, reporter)?);
        let project = manifest.expand(&document, &generated.unmade, trace);
        let mut project = project.map_err(|problems| refuse(problems, &document, reporter))?;
        remark((std::mem::take(&mut project.warnings), std::mem::take(&mut project.notes)), &document, reporter);
        let generators: Vec<&String> = reached.generators.iter().map(|generator| &generator.name.value).collect();
        let wanted = match is_for_wheel {
            true => WheelRequest::targets(&project),
            false => reporter.require(ErrorKind::Usage, choose(request, &project, &generators))?,
        };

        if is_building && !request.engine.dry_run {
            reporter.require(ErrorKind::Failed, facts.keep(paths).map_err(Into::into))?;
        }

        let Configuration { target, paths, pins, flags, link_flags } = configuration;
        project.link_flags.splice(..0, link_flags);
        let mut imports = imports::by_node(found, &project);
        let extensions = python::apply(&mut project, &mut imports, target, request.wheel.as_ref());
        let extensions = extensions.map_err(|problem| refuse(vec![problem], &document, reporter))?;
        let paths = paths.with_outputs(layout::outputs(&project, &extensions));
        let layout = layout::layout(&project, &document, target);
        let structure = Structure::new(&layout);
        let CompileOptions { by_node, by_source } = CompileOptions::new(&project, &layout, &structure, &flags);
        Ok(Self {
            file_names: layout::file_names(&project, &imports, &extensions, &paths, target),
            wheel: request.wheel.as_ref().and_then(|wheel| wheel.layout(&extensions)),
            extensions,

            document,
            project,
            target,
            pins,
            paths,
            layout,
            structure,
            options: by_node,
            source_options: by_source,
            imports,
            lacks_sources: generated.is_outdated,
            wanted,
        })
    }
}

fn refuse(problems: Vec<Problem>, document: &Document, reporter: &mut Reporter<'_>) -> Error {
    for problem in problems {
        reporter.diagnose(Diagnostic::of_problem(problem, Some(document)));
    }
    reporter.error(ErrorKind::Usage)
}

fn remark((warnings, notes): (Vec<Problem>, Vec<Problem>), document: &Document, reporter: &mut Reporter<'_>) {
    for (remarks, severity) in [(notes, Severity::Note), (warnings, Severity::Warning)] {
        for remark in remarks {
            reporter.diagnose(Diagnostic { severity, ..Diagnostic::of_problem(remark, Some(document)) });
        }
    }
}

fn platforms(target: Target) -> Vec<&'static str> {
    let system: &[&str] = match target.abi {
        Abi::Linux => &["linux"],
        Abi::Msvc => &["windows", "msvc"],
        Abi::Mingw => &["windows", "mingw"],
    };
    [system, &[target.arch.name()]].concat()
}

/// The caller's rules come last, and so overrule the manifest's.
fn add_rules(request: &Request, manifest: &Manifest, document: &Document, reporter: &mut Reporter<'_>) -> Fallible<()> {
    let written = manifest.rules().into_iter().zip([true, false]);
    let written = written.flat_map(|(codes, deny)| codes.iter().map(move |code| (&code.value, Some(&code.span), deny)));
    let given = [(&request.deny, true), (&request.allow, false)];
    let given = given.into_iter().flat_map(|(codes, deny)| codes.iter().map(move |code| (code, None, deny)));
    for (code, span, deny) in written.chain(given) {
        reporter.add_rule(code, deny).map_err(|help| {
            let problem =
                Problem { message: format!("there is no diagnostic `{code}`"), span: span.cloned(), help: Some(help) };
            Failure::of_problem(problem, Some(document))
        })?;
    }
    Ok(())
}

/// The name of one of the `generators` asks for nothing more than its run.
fn choose(request: &Request, project: &Project, generators: &[&String]) -> Fallible<Vec<NodeId>> {
    let (targets, whole) = (&project.targets, request.syntax().whole());
    let is_program = |node: &NodeId| targets[*node].kind == manifests::Kind::Executable;
    let candidates: Vec<NodeId> = targets.keys().filter(|node| !request.program || is_program(node)).collect();
    let names =
        || candidates.iter().flat_map(|&node| [Some(&targets[node].name), targets[node].family.as_ref()]).flatten();
    let mut wanted = if request.names.is_empty() { candidates.clone() } else { Vec::new() };
    for name in &request.names {
        let is_named = |node: &&NodeId| targets[**node].name == *name || targets[**node].family.as_ref() == Some(name);
        if !names().chain(generators.iter().copied().filter(|_| !request.program)).any(|known| known == name) {
            let what = if request.program { "executable" } else { "library or executable" };
            let known: indexmap::IndexSet<&str> = names().map(String::as_str).collect();
            return Err(usage(format!("the {whole} has no {what} `{name}`"), suggest(name, known)));
        }
        wanted.extend(candidates.iter().filter(is_named));
    }
    match wanted.len() {
        0 if request.program => {
            let help = format!("add {}", request.syntax().table("executable.NAME"));
            Err(usage(format!("the {whole} has no executable to run"), help))
        }
        2.. if request.program => Err(usage(
            "there is more than one executable to run".into(),
            format!("name one of {}", linkage::list(names())),
        )),
        _ => Ok(wanted),
    }
}
