//! A manifest, loaded for one target and profile, and restated in the terms of the other crates.

use std::sync::{Arc, OnceLock};

use opforge_linkage::{self as linkage, Kind, Layout, Place, Structure};
use opforge_manifests::{self as manifests, Document, Problem, Project, Selection, Span, suggest};
use opforge_toolchains::{self as toolchains, Abi, Arch, Crt, Language, Options, Target};
use rustc_hash::FxHashMap;

use crate::builder::Build;
use crate::diagnostic::{Diagnostic, Failure, Fallible, Severity};
use crate::error::{Error, ErrorKind};
use crate::paths::{Paths, normalise};
use crate::reporter::Reporter;
use crate::scanned::Scanned;

/// The project's targets, the layout's nodes and `options` are numbered alike.
pub(crate) struct Workspace {
    pub document: Document,
    pub project: Project,
    pub target: Target,
    pub debug: bool,
    pub paths: Paths,
    pub layout: Layout,
    pub structure: Structure,
    /// Shared among the members of a family.
    pub options: Vec<Arc<Options>>,
    /// The targets that were asked for.
    pub wanted: Vec<usize>,
    /// Once the sources have been scanned, findings from objects get their lines from here too.
    pub scanned: OnceLock<Scanned>,
}

impl Workspace {
    pub(crate) fn load(build: &Build, reporter: &mut Reporter<'_>) -> Result<Self, Error> {
        let (document, target, paths) = reporter.require(ErrorKind::Usage, locate(build))?;
        let selection = Selection {
            options: build.options.clone(),
            profile: build.profile.clone(),
            platforms: platforms(target),
            variable: Some(|name| std::env::var(name).ok()),
        };
        let project = manifests::load(&document, &selection).map_err(|problems| {
            problems
                .into_iter()
                .for_each(|problem| reporter.diagnose(Diagnostic::of_problem(problem, Some(&document))));
            reporter.error(ErrorKind::Usage)
        })?;
        let rules = add_rules(build, &project, &document, reporter);
        reporter.require(ErrorKind::Usage, rules)?;
        for (remarks, severity) in [(&project.notes, Severity::Note), (&project.warnings, Severity::Warning)] {
            for remark in remarks {
                let mut diagnostic = Diagnostic::of_problem(remark.clone(), Some(&document));
                diagnostic.severity = severity;
                reporter.diagnose(diagnostic);
            }
        }
        let wanted = reporter.require(ErrorKind::Usage, choose(build, &project))?;

        let debug = project.debug;
        let layout = layout(&project, &document, target);
        let structure = Structure::new(&layout);
        let options = compile_options(&project, &layout, &structure, debug);
        Ok(Self {
            document,
            project,
            target,
            debug,
            paths,
            layout,
            structure,
            options,
            wanted,
            scanned: OnceLock::new(),
        })
    }

    /// By node: whether it was asked for, or something that was depends on it.
    pub(crate) fn needed(&self) -> Vec<bool> {
        let mut needed = vec![false; self.layout.nodes.len()];
        self.layout.closure(self.wanted.iter().copied()).into_iter().for_each(|node| needed[node] = true);
        needed
    }

    pub(crate) fn place(&self, span: &Span) -> Place {
        Place { file: self.document.path().to_string(), line: Some(self.document.locate(span).line) }
    }

    /// A target's sources with their languages.
    pub(crate) fn sources(&self, node: usize) -> impl Iterator<Item = (&camino::Utf8Path, Language)> {
        self.project.targets[node].sources.iter().map(|source| {
            let language = match source.language {
                manifests::Language::C => Language::C,
                manifests::Language::Cxx => Language::Cxx,
                manifests::Language::Sycl => Language::Sycl,
                manifests::Language::Cuda => Language::Cuda,
                manifests::Language::Hip => Language::Hip,
            };
            (source.path.as_path(), language)
        })
    }

    pub(crate) fn has(&self, node: usize, language: Language) -> bool {
        self.sources(node).any(|(_, own)| own == language)
    }

    pub(crate) fn report(&self, reporter: &mut Reporter<'_>, hazards: impl IntoIterator<Item = linkage::Diagnostic>) {
        let located = hazards.into_iter().filter_map(|hazard| match self.scanned.get() {
            Some(scanned) => scanned.locate(self, hazard),
            None => Some(hazard),
        });
        located.for_each(|hazard| reporter.diagnose(Diagnostic::of_hazard(hazard, &self.document)));
    }
}

pub(crate) fn usage(message: String, help: String) -> Box<Failure> {
    Box::new(Failure(Diagnostic::error("usage", message, Some(help))))
}

pub(crate) fn target_of(build: &Build) -> Fallible<Target> {
    let target = build.target.as_deref().map_or(Ok(Target::host()), Target::parse);
    target.map_err(|error| usage(error.message, error.help))
}

/// The manifest's text, the target and the build directory, none of which depend on what the manifest says.
pub(crate) fn locate(build: &Build) -> Fallible<(Document, Target, Paths)> {
    let target = target_of(build)?;
    let document = crate::locate::document(build)?;
    let root = document.directory();
    let default = || root.join("build").join(target.triple()).join(&build.profile).into();
    let paths = Paths::new(root, &normalise(&build.build_dir.clone().unwrap_or_else(default))?, target);
    Ok((document, target, paths))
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
fn add_rules(build: &Build, project: &Project, document: &Document, reporter: &mut Reporter<'_>) -> Fallible<()> {
    let written = [(&project.deny, true), (&project.allow, false)];
    let written = written
        .into_iter()
        .flat_map(|(codes, deny)| codes.iter().map(move |code| (&code.value, Some(&code.span), deny)));
    let given = [(&build.deny, true), (&build.allow, false)];
    let given = given.into_iter().flat_map(|(codes, deny)| codes.iter().map(move |code| (code, None, deny)));
    for (code, span, deny) in written.chain(given) {
        reporter.add_rule(code, deny).map_err(|help| {
            let problem =
                Problem { message: format!("there is no diagnostic `{code}`"), span: span.cloned(), help: Some(help) };
            Box::new(Failure(Diagnostic::of_problem(problem, Some(document))))
        })?;
    }
    Ok(())
}

fn choose(build: &Build, project: &Project) -> Fallible<Vec<usize>> {
    let targets = &project.targets;
    let is_program = |node: &usize| targets[*node].kind == manifests::Kind::Executable;
    let candidates: Vec<usize> = (0..targets.len()).filter(|node| !build.program || is_program(node)).collect();
    let names =
        || candidates.iter().flat_map(|&node| [Some(&targets[node].name), targets[node].family.as_ref()]).flatten();
    let mut wanted = if build.names.is_empty() { candidates.clone() } else { Vec::new() };
    for name in &build.names {
        let is_named = |node: &&usize| targets[**node].name == *name || targets[**node].family.as_ref() == Some(name);
        if !names().any(|known| known == name) {
            let what = if build.program { "executable" } else { "library or executable" };
            let known: indexmap::IndexSet<&str> = names().map(String::as_str).collect();
            return Err(usage(format!("the manifest has no {what} `{name}`"), suggest(name, known)));
        }
        wanted.extend(candidates.iter().filter(is_named));
    }
    match wanted.len() {
        0 if build.program => {
            Err(usage("the manifest has no executable to run".into(), "add an `[executable.NAME]` table".into()))
        }
        2.. if build.program => Err(usage(
            "there is more than one executable to run".into(),
            format!("name one of {}", linkage::list(names())),
        )),
        _ => Ok(wanted),
    }
}

fn layout(project: &Project, document: &Document, target: Target) -> Layout {
    let mut lines = FxHashMap::default();
    let mut line = |span: &Span| *lines.entry(span.start).or_insert_with(|| document.locate(span).line);
    let place = |line: u32| Place { file: document.path().to_string(), line: Some(line) };
    let node = |target: &manifests::Target| linkage::Node {
        name: target.name.clone(),
        kind: match target.kind {
            manifests::Kind::Shared => Kind::Shared,
            manifests::Kind::Static => Kind::Static,
            manifests::Kind::Object => Kind::Object,
            manifests::Kind::Module => Kind::Module,
            // An import builds nothing, and its link flags pass to whatever absorbs it.
            manifests::Kind::Headers | manifests::Kind::Import => Kind::Headers,
            manifests::Kind::Executable => Kind::Executable,
        },
        family: target.family.clone(),
        deps: target
            .deps
            .iter()
            .map(|to| linkage::Dependency { node: to.target, public: to.public, line: line(&to.span) })
            .collect(),
        exports: target.settings.exports.as_ref().map(|exports| match exports {
            manifests::Exports::All => linkage::Exports::All,
            manifests::Exports::Annotated => linkage::Exports::Annotated,
            manifests::Exports::Patterns(patterns) => linkage::Exports::Patterns(patterns.clone()),
        }),
        c_exports: target.settings.c_exports.iter().map(|name| (name.value.clone(), place(line(&name.span)))).collect(),
        place: place(line(&target.span)),
    };
    Layout {
        nodes: project.targets.iter().map(node).collect(),
        format: match target.abi {
            Abi::Linux => linkage::Format::Elf,
            Abi::Msvc => linkage::Format::Msvc,
            Abi::Mingw => linkage::Format::Mingw,
        },
        cycles: match project.cycles {
            manifests::Cycles::Link => linkage::Cycles::Link,
            manifests::Cycles::Merge => linkage::Cycles::Merge,
            manifests::Cycles::Error => linkage::Cycles::Error,
        },
        infer: project.infer,
        host_first: project.host_first,
        can_defer: target.abi != Abi::Mingw || target.arch == Arch::X86_64,
    }
}

fn compile_options(project: &Project, layout: &Layout, structure: &Structure, debug: bool) -> Vec<Arc<Options>> {
    // ELF shows what a source marks only if the rest is hidden. That is right for absorbed code too, unless a library
    // that exports more absorbs it as well.
    let is_annotated = |node: usize| layout.nodes[node].exports == Some(linkage::Exports::Annotated);
    let mut absorbed_by_annotated = vec![None; layout.nodes.len()];
    let parts = structure.units.iter().flat_map(|unit| &unit.parts);
    for part in parts.filter(|part| !part.inherited && layout.nodes[part.owner].kind != Kind::Executable) {
        *absorbed_by_annotated[part.node].get_or_insert(true) &= is_annotated(part.owner);
    }
    let mut shared = FxHashMap::default();
    let options = project.targets.iter().enumerate().map(|(node, target)| {
        let hidden = is_annotated(node) || absorbed_by_annotated[node] == Some(true);
        let options = shared.entry((Arc::as_ptr(&target.settings), hidden));
        options.or_insert_with(|| Arc::new(options_of(&target.settings, debug, hidden))).clone()
    });
    options.collect()
}

fn options_of(settings: &manifests::Settings, debug: bool, hidden: bool) -> Options {
    let manifests::Sycl { foreign_host, targets, devices, flags, link_flags } = settings.sycl.clone();
    let sycl = toolchains::SyclOptions { foreign_host, targets, devices, flags, link_flags };
    let manifests::Cuda { archs, rdc, shared_runtime, flags, link_flags } = settings.cuda.clone();
    let cuda = toolchains::CudaOptions { archs, rdc, shared_runtime, flags, link_flags };
    let crt = settings.crt.as_ref().map(|crt| crt.value);
    Options {
        debug,
        c_standard: settings.c_standard.clone(),
        cxx_standard: settings.cxx_standard.clone(),
        include: settings.include.clone(),
        defines: settings.defines.clone(),
        flags: settings.flags.iter().map(|flag| flag.value.clone()).collect(),
        crt: Crt { dynamic: crt.is_none_or(|crt| crt.dynamic), debug: crt.and_then(|crt| crt.debug).unwrap_or(debug) },
        hidden,
        sycl,
        cuda,
    }
}
