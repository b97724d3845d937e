//! Answers what a manifest's conditions ask about compilers and toolkits, and keeps what the tools said.

use opforge_base::{Disk, RealDisk};
use opforge_manifests::{Assumption, Document, Fact, Problem, Trace};
use opforge_toolchains::{self as toolchains, Abi, Answers, Language, Locator, Prebuilt, Request, Toolchain};
use rustc_hash::FxHashMap;

use crate::configuration::{Configuration, toolchain};
use crate::diagnostic::{Diagnostic, Severity};
use crate::paths::{PROBES, Paths};
use crate::reporter::Reporter;

const ANSWERS: &str = "answers";

/// The tools, as far as reading a manifest needs them. Most manifests need none.
pub(crate) struct Facts<'a> {
    configuration: &'a Configuration,
    /// Otherwise no process may start.
    is_building: bool,
    tools: Option<(Toolchain, Answers)>,
    /// By name, why a fact had to be assumed, and as what.
    doubts: FxHashMap<String, (toolchains::Error, String)>,
    consulted: Vec<camino::Utf8PathBuf>,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(configuration: &'a Configuration, is_building: bool) -> Self {
        Self { configuration, is_building, tools: None, doubts: FxHashMap::default(), consulted: Vec::new() }
    }

    pub(crate) fn tools(&mut self) -> &mut (Toolchain, Answers) {
        let Configuration { target, paths, pins, .. } = self.configuration;
        self.tools.get_or_insert_with(|| {
            let toolchain = toolchain(*target, paths, pins);
            let toolchain = if self.is_building { toolchain } else { toolchain.passive() };
            let answers = std::fs::read(paths.private(ANSWERS)).unwrap_or_default();
            (toolchain, Answers::new(&answers, !self.is_building))
        })
    }

    /// `name` is such as `cuda.version`.
    pub(crate) fn ask(&mut self, name: &str) -> Fact {
        let error = match self.find(name) {
            Ok(value) => return Fact { value, is_assumed: false },
            Err(error) => error,
        };
        let (fact, shown) = if name.ends_with(".family") {
            let usual = match self.configuration.target.abi {
                Abi::Msvc if cfg!(windows) => "cl",
                Abi::Msvc => "clang-cl",
                _ => "gcc",
            };
            (Fact { value: usual.to_owned(), is_assumed: true }, format!("`{usual}`"))
        } else {
            (Fact::newer_than_any(), "newer than any that is named".to_owned())
        };
        self.doubts.insert(name.to_owned(), (error, shown));
        fact
    }

    fn find(&mut self, name: &str) -> Result<String, toolchains::Error> {
        let (tool, property) = name.split_once('.').unwrap_or((name, ""));
        let language = match tool {
            "c" => Language::C,
            "cxx" => Language::Cxx,
            "sycl" => Language::Sycl,
            "cuda" => Language::Cuda,
            "hip" => return self.toolkit_version("rocm"),
            _ => return self.toolkit_version(tool),
        };
        let (toolchain, answers) = self.tools();
        if property == "family" {
            return toolchain.family_of(language).map(str::to_owned);
        }
        match toolchain.version_of(language, answers) {
            // The headers tell it with no process, and serve a project that only imports the toolkit.
            Err(error) if language == Language::Cuda => self.toolkit_version(tool).map_err(|_| error),
            result => result,
        }
    }

    fn toolkit_version(&mut self, toolkit: &str) -> Result<String, toolchains::Error> {
        let Configuration { target, pins, .. } = self.configuration;
        let mut locator = Locator::new(*target, pins, !self.is_building);
        let mut found = Prebuilt::default();
        let result =
            locator.find(Request { toolkit: Some(toolkit), libraries: Some(&[]), ..Request::default() }, &mut found);
        self.consulted.append(&mut locator.consulted);
        if found.version.is_empty() { result.map(|()| String::new()) } else { Ok(found.version) }
    }

    /// A check says what it assumed. A build stops where a wrong assumption could go unnoticed.
    pub(crate) fn report<'b>(
        &mut self,
        assumptions: impl Iterator<Item = &'b Assumption>,
        document: &Document,
        trace: &mut Trace,
        reporter: &mut Reporter<'_>,
    ) {
        trace.files.extend(self.consulted.drain(..));
        for Assumption { name, span, is_risky, .. } in assumptions {
            let (error, assumed) = &self.doubts[name];
            let (severity, message, help) = if self.is_building && *is_risky {
                let help = format!("{}, or guard the condition with an option, as in `cuda && …`", error.help);
                (Severity::Error, format!("cannot tell `{name}`: {}", error.message), help)
            } else {
                (Severity::Note, format!("`{name}` is assumed to be {assumed}: {}", error.message), error.help.clone())
            };
            reporter.diagnose(Diagnostic::in_manifest(
                severity,
                "toolchain",
                Problem::at(span, message).help(help),
                document,
            ));
        }
    }

    /// Writes what the tools said into the build directory, so that the next build need not ask.
    pub(crate) fn keep(&self, paths: &Paths) -> std::io::Result<()> {
        let Some((toolchain, answers)) = &self.tools else { return Ok(()) };
        for (name, bytes) in [(PROBES, toolchain.probes()), (ANSWERS, answers.changed_bytes())] {
            if let Some(bytes) = bytes {
                paths.create()?;
                RealDisk.write(paths.private(name).as_ref(), &bytes)?;
            }
        }
        Ok(())
    }
}
