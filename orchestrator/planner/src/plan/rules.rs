//! Carries out the rules of the planner's actions. It needs no workspace, so it also serves a stored graph.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::observe::Observation;
use opforge_engine::{CachePolicy, Command, Digest, Discovered, Disk, FastPath, Interpreter, Rule};
use opforge_toolchains::{
    Abi, HERE, HeaderReport, Invocation, Language, Options, Target, Toolchain, awaits_device_link, clear_timestamp,
    named_files, registers_device_code, undefined_device_symbols,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::headers::{self, Subject};
use super::precompile::{self, Precompile};
use super::{Context, builtin};
use crate::caching::{Offer, Texts, is_remapped};
use crate::environment::Fingerprints;
use crate::ownership::MadeByBuilds;
use crate::paths::Paths;

/// What a command's rule holds.
#[derive(Serialize, Deserialize)]
pub(super) struct CommandRule {
    /// Where its passes list the headers that they read.
    pub reports: Vec<HeaderReport>,
    pub purpose: Purpose,
    /// Of a compile or a device link.
    pub language: Option<Language>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    Compile(CompileRule),
    /// The output, and then the objects, as the command spells them.
    DeviceLink(Vec<String>),
    Other,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CompileRule {
    pub language: Language,
    pub source: Utf8PathBuf,
    pub options: OptionsId,
    /// `None` if it serves a precompiled header, which holds its own path and so cannot be moved.
    pub object: Option<Utf8PathBuf>,
    /// The scan's fingerprint of the source when the hazards were checked.
    pub facts: Option<u64>,
    /// Names the precompiled headers that it may use.
    pub precompiled: Option<String>,
}

/// An index into [`Runner::options`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct OptionsId(pub u32);

/// All that commands need while they run.
pub(crate) struct Runner {
    pub(super) target: Target,
    pub(super) paths: Paths,
    pub(super) toolchain: Arc<Toolchain>,
    pub(super) options: Vec<Arc<Options>>,
    pub(super) color: bool,
    pub(super) directives: headers::Cache,
    pub(super) precompiled: precompile::Sets,
    pub(crate) fingerprints: Fingerprints,
    /// For compiles. Many thousands may share one.
    by_options: Mutex<FxHashMap<(Language, u32), Digest>>,
    made: OnceLock<MadeByBuilds>,
    texts: Texts,
}

/// The interpreter of a graph.
pub(super) struct Rules {
    pub runner: Arc<Runner>,
    /// `None` for a stored graph, which runs no action that needs it.
    pub context: Option<Arc<Context>>,
}

impl Runner {
    pub(super) fn new(
        target: Target,
        paths: Paths,
        toolchain: Arc<Toolchain>,
        options: Vec<Arc<Options>>,
        color: bool,
    ) -> Self {
        Self {
            fingerprints: Fingerprints::new(&paths).passive(toolchain.is_passive()),
            target,
            paths,
            toolchain,
            options,
            color,
            directives: headers::Cache::default(),
            precompiled: precompile::Sets::default(),
            by_options: Mutex::default(),
            made: OnceLock::new(),
            texts: Texts::default(),
        }
    }

    fn subject(&self, rule: &CompileRule) -> Subject<'_> {
        let options = &self.options[rule.options.0 as usize];
        Subject { runner: self, language: rule.language, source: rule.source.clone(), options }
    }

    pub(super) fn cache_policy(&self, command: &Command) -> Option<Offer<'_>> {
        let texts = &self.texts;
        let probe = Box::new(|command: &Command| self.is_self_contained(command));
        match command.rule.value::<CommandRule>().purpose {
            // Which of the system's headers it read is not known.
            Purpose::Compile(rule) if rule.language == Language::Resource => None,
            Purpose::Compile(rule) => {
                let objects = rule.object.iter().map(ToString::to_string).collect();
                Some(Offer { objects, headers: Some(Box::new(self.subject(&rule))), texts, probe })
            }
            Purpose::DeviceLink(objects) => Some(Offer { objects, headers: None, texts, probe }),
            Purpose::Other => None,
        }
    }

    /// Stands for what the tool of `invocation` makes of the environment.
    pub(super) fn fingerprint(&self, invocation: &Invocation, purpose: &Purpose, language: Option<Language>) -> Digest {
        match (purpose, language) {
            (Purpose::Compile(rule), _) => {
                let mut known = self.by_options.lock().unwrap_or_else(PoisonError::into_inner);
                let ask = || self.fingerprints.of(self.compile_questions(rule));
                *known.entry((rule.language, rule.options.0)).or_insert_with(ask)
            }
            (Purpose::DeviceLink(files), Some(language)) => {
                self.fingerprints.of(self.toolchain.plan_question(language, invocation, files))
            }
            _ => self.fingerprints.of(self.toolchain.tool_question(invocation)),
        }
    }

    fn compile_questions(&self, rule: &CompileRule) -> Vec<Invocation> {
        self.toolchain.compile_questions(rule.language, &self.options[rule.options.0 as usize])
    }

    fn is_self_contained(&self, command: &Command) -> bool {
        let CommandRule { purpose, language, .. } = command.rule.value();
        let questions = match (purpose, language) {
            (Purpose::Compile(rule), _) => self.compile_questions(&rule),
            // Its driver reads the variables that it reads for any compile.
            (Purpose::DeviceLink(_), Some(language)) => self.toolchain.compile_questions(language, &self.options[0]),
            _ => return false,
        };
        // The first is the driver's plan. The other shows only which programs this machine has.
        let plan = questions.into_iter().next();
        plan.is_none_or(|plan| self.fingerprints.is_self_contained(plan))
    }

    /// With no list, a header's edit would go unnoticed, so a missing one fails the compile.
    fn read_headers(&self, disk: &dyn Disk, reports: &[HeaderReport]) -> Result<Vec<PathBuf>, String> {
        let mut headers = Vec::new();
        for report in reports {
            let bytes = disk.read(self.paths.absolute(report.path()).as_ref());
            let bytes =
                bytes.map_err(|error| format!("the compiler did not list the headers that it read: {error}"))?;
            headers.extend(report.parse(&bytes)?);
        }
        Ok(headers)
    }

    /// The record must be the same whichever way the object was made, so it names no temporary or precompiled header.
    fn drop_own_files(&self, rule: &CompileRule, read: &mut Vec<PathBuf>) {
        if rule.language != Language::Sycl && self.options[rule.options.0 as usize].pch.is_empty() {
            return;
        }
        let precompiled = self.paths.precompiled();
        let own: Vec<&Utf8Path> = rule.object.as_deref().into_iter().chain([&*precompiled]).collect();
        read.retain(|path| {
            let path = path.to_str().unwrap_or_default().trim_start_matches("./");
            !own.iter().any(|start| path.starts_with(start.as_str()))
        });
    }
}

impl Interpreter for Rules {
    fn run(&self, disk: &dyn Disk, rule: &Rule, output: &Path) -> Result<Discovered, String> {
        builtin::run(rule, &self.runner, self.context.as_deref(), disk, output)
    }

    /// The graph says which of the build's own files an action depends on, but for what generators make.
    fn review(&self, command: &Command, observation: &mut Observation) {
        let paths = &self.runner.paths;
        let (made, generated) = (self.runner.made.get_or_init(|| MadeByBuilds::new(paths)), paths.generated());
        // A linker opens the libraries that its inputs need, even while those are being linked.
        let is_compile = matches!(command.rule.value::<CommandRule>().purpose, Purpose::Compile(_));
        let is_made = |path: &Path| made.contains(path) || !is_compile && paths.is_product(path);
        observation.inputs.retain(|input| !is_made(&input.path) || input.path.starts_with(&generated));
    }

    fn discover(&self, disk: &dyn Disk, command: &Command, printed: &[u8]) -> Result<Discovered, String> {
        let CommandRule { reports, purpose, .. } = command.rule.value();
        let read = |path: &Path| disk.read(&command.directory.join(path)).ok();
        let consulted = named_files(&command.argv, &command.environment, read);
        let mut discovered = Discovered { read: self.runner.read_headers(disk, &reports)?, consulted };
        if is_remapped(command) {
            // Precompiled headers and icpx make paths from `$PWD`.
            for path in &mut discovered.read {
                *path = path.strip_prefix(HERE).map_or_else(|_| path.clone(), Path::to_owned);
            }
        }
        match purpose {
            Purpose::Compile(rule) => {
                if let Some(object) = rule.object.as_ref().filter(|_| self.runner.target.abi == Abi::Msvc) {
                    clear_timestamp(&command.directory.join(object))
                        .map_err(|error| format!("cannot clear the date in {object}: {error}"))?;
                }
                self.runner.drop_own_files(&rule, &mut discovered.read);
                self.runner.add_places_searched(disk, self.runner.subject(&rule).compile(), &mut discovered)?;
                if !rule.language.is_c_family() {
                    self.runner.add_embedded_files(disk, self.runner.subject(&rule).compile(), &mut discovered);
                }
            }
            Purpose::DeviceLink(_) if !undefined_device_symbols(printed).is_empty() => {
                return Err("it left device functions undefined".to_owned());
            }
            Purpose::DeviceLink(files) => {
                let mut contents = files.iter().map(|path| read(path.as_ref()).unwrap_or_default());
                let registers = contents.next().is_some_and(|output| registers_device_code(&output));
                if !registers && contents.any(|object| awaits_device_link(&object)) {
                    let cause = "give the compiles and the device link the same offload driver";
                    return Err(format!("its output registers no device code, so no kernel could start; {cause}"));
                }
            }
            Purpose::Other => {}
        }
        Ok(discovered)
    }

    fn cache_policy(&self, command: &Command) -> Option<Box<dyn CachePolicy + '_>> {
        Some(Box::new(self.runner.cache_policy(command)?))
    }

    fn fast_path(&self, command: &Command) -> Option<Box<dyn FastPath + '_>> {
        let Purpose::Compile(rule) = command.rule.value::<CommandRule>().purpose else { return None };
        Some(Box::new(Precompile::of(&self.runner, rule)?))
    }
}
