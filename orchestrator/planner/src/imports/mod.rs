//! Finds the manifest's prebuilt libraries.

mod facts;
mod symbols;

use camino::Utf8Path;
use opforge_base::NodeId;
use opforge_manifests::{Document, Import, Manifest, Problem, Project, Supplied, Trace};
use opforge_toolchains::{self as toolchains, CmakeRequest, Locator, Prebuilt, Request};
use rustc_hash::FxHashMap;

use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, ErrorKind};
use crate::reporter::Reporter;
pub(crate) use facts::Facts;

pub struct Imported {
    pub asked: Import,
    pub found: Prebuilt,
    /// Whether all of it was there, as it is in any build.
    pub is_complete: bool,
}

pub(crate) struct Search<'a> {
    pub document: &'a Document,
    pub configuration: &'a Configuration,
    /// A build looks only for the imports that it reaches. A check looks for all, since one that a target forgot to
    /// name may define what it lacks.
    pub is_building: bool,
    /// Whether one that is reached and missing is an error, and not a note.
    pub is_required: bool,
}

impl Search<'_> {
    pub(crate) fn run(
        &self,
        manifest: &mut Manifest,
        imports: &[&Import],
        facts: &mut Facts<'_>,
        trace: &mut Trace,
        reporter: &mut Reporter<'_>,
    ) -> Result<Vec<Imported>, Error> {
        let &Self { document, configuration, is_building, is_required } = self;
        let mut locator = Locator::new(configuration.target, &configuration.pins, !is_building);
        let mut all = Vec::new();
        for &import in imports.iter().filter(|import| import.reached || !is_building) {
            let mut found = Prebuilt::default();
            let error = find(import, manifest.is_debug(), &mut locator, facts, &mut found).err();
            let is_complete = error.is_none();
            if let Some(error) = error.filter(|_| import.reached) {
                let verb = match (is_required, &import.cmake) {
                    (true, _) => "cannot import",
                    (false, Some(_)) if !is_building => "this check does without",
                    (false, _) => "a build would fail to import",
                };
                let message = format!("{verb} `{}`: {}", import.name.value, error.message);
                let problem =
                    Problem::at(import.empty_root.as_ref().unwrap_or(&import.name.span), message).help(error.help);
                let severity = if is_required { Severity::Error } else { Severity::Note };
                reporter.diagnose(Diagnostic::in_manifest(severity, "toolchain", problem, document));
            }
            let Prebuilt { include, defines, flags, version, root, defaults, .. } = found.clone();
            manifest.supply(import, Supplied { include, defines, flags, version, root, defaults });
            all.push(Imported { asked: import.clone(), found, is_complete });
        }
        trace.files.extend(locator.consulted);
        if is_required && all.iter().any(|import| !import.is_complete) {
            Err(reporter.error(ErrorKind::Failed))
        } else {
            Ok(all)
        }
    }
}

fn find(
    import: &Import,
    debug: bool,
    locator: &mut Locator<'_>,
    facts: &mut Facts<'_>,
    found: &mut Prebuilt,
) -> Result<(), toolchains::Error> {
    if import.empty_root.is_some() {
        let help = "set the option or variable that it is made of; to use `root` only when that is set, write \
                    `when.'NAME != \"\"'.root`";
        return Err(toolchains::Error { message: "its `root` is empty".to_owned(), help: help.to_owned() });
    }
    let root = import.root.as_deref();
    if let Some(package) = import.cmake.as_ref().filter(|_| root.is_none_or(Utf8Path::is_dir)) {
        let request = CmakeRequest {
            package: &package.name,
            targets: &package.targets,
            components: &package.components,
            root,
            debug,
        };
        let (toolchain, answers) = facts.tools();
        locator.cmake_package(request, toolchain, answers, found)?;
    }
    let request = Request {
        toolkit: import.toolkit.as_deref(),
        root,
        libraries: import.libraries.as_deref(),
        packages: &import.packages,
        version: import.version.as_deref(),
        prefer_static: import.prefer_static,
        is_of_cmake: import.cmake.is_some(),
    };
    locator.find(request, found)
}

pub fn by_node(imports: Vec<Imported>, project: &Project) -> FxHashMap<NodeId, Imported> {
    let mut by_name: FxHashMap<String, Imported> =
        imports.into_iter().map(|import| (import.asked.name.value.clone(), import)).collect();
    project.targets.iter_enumerated().filter_map(|(node, target)| Some((node, by_name.remove(&target.name)?))).collect()
}

impl Imported {
    /// The libraries whose symbols it offers.
    pub fn binaries(&self) -> impl Iterator<Item = &Utf8Path> {
        self.found.files.iter().map(|file| &*file.path).chain(self.found.system_files.iter().map(|path| &**path))
    }
}
