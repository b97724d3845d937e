//! Carries out the rules of the planner's actions. It needs no workspace, so it also serves a stored graph.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use camino::Utf8PathBuf;
use opforge_base::includes::Directives;
use opforge_base::{Digest, Disk, FileCache, RealDisk, lock};
use opforge_engine::observe::Observation;
use opforge_engine::{CachePolicy, Command, Discovered, FastPath, Interpreter, KeyOptions, Rule};
use opforge_toolchains::{
    Abi, Compile, HERE, HeaderReport, Invocation, Language, Options, Target, Toolchain, awaits_device_link,
    clear_timestamp, named_files, registers_device_code, undefined_device_symbols,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::fast_path::{self, Memos, StagePolicy, StageRule, pack_images};
use super::headers::Subject;
use super::{Context, builtin};
use crate::caching::{CommandPolicy, Headers, Texts, is_remapped};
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
    DeviceLink(DeviceLinkRule),
    /// A part of either, or what serves one, such as a precompiled header.
    Stage(StageRule),
    Other,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CompileRule {
    pub language: Language,
    pub source: Utf8PathBuf,
    pub options: OptionsId,
    pub object: Utf8PathBuf,
    /// The first that has the source. Only SYCL needs it.
    pub target: String,
    /// The scan's fingerprint of the source when the hazards were checked.
    pub facts: Option<u64>,
    /// Names the precompiled headers that it may use.
    pub precompiled: Option<String>,
    /// Its first compile does not wait for those.
    pub starts_plain: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct DeviceLinkRule {
    pub target: String,
    pub options: OptionsId,
    pub objects: Vec<Utf8PathBuf>,
    pub output: Utf8PathBuf,
}

impl DeviceLinkRule {
    /// The output, and then the objects, as the command spells them.
    fn files(&self) -> Vec<String> {
        [&self.output].into_iter().chain(&self.objects).map(ToString::to_string).collect()
    }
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
    pub(super) directives: FileCache<Arc<Directives>>,
    pub(super) memos: Memos,
    pub(crate) fingerprints: Fingerprints,
    /// For compiles. Many thousands may share one.
    by_options: Mutex<FxHashMap<(Language, u32), Digest>>,
    /// The next compile is alone, and a job is free to look at its headers meanwhile.
    pub(super) may_read_ahead: AtomicBool,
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
            fingerprints: Fingerprints::new(&paths, toolchain.is_passive()),
            target,
            paths,
            toolchain,
            options,
            color,
            directives: FileCache::default(),
            memos: Memos::default(),
            by_options: Mutex::default(),
            may_read_ahead: AtomicBool::new(false),
            made: OnceLock::new(),
            texts: Texts::default(),
        }
    }

    pub(super) fn options(&self, id: OptionsId) -> &Options {
        &self.options[id.0 as usize]
    }

    pub(super) fn compile<'a>(&'a self, rule: &'a CompileRule) -> Compile<'a> {
        let CompileRule { language, source, object, options, .. } = rule;
        Compile { language: *language, source, object, options: self.options(*options) }
    }

    /// The source that a command reads, if it reads one.
    fn subject(&self, rule: &CommandRule) -> Option<Subject<'_>> {
        let (source, options) = match &rule.purpose {
            Purpose::Compile(CompileRule { source, options, .. })
            | Purpose::Stage(StageRule { pass: Some((source, options)), .. }) => (source.clone(), *options),
            _ => return None,
        };
        Some(Subject { runner: self, language: rule.language?, source, options: self.options(options) })
    }

    pub(super) fn cache_policy(&self, command: &Command) -> Option<Box<dyn CachePolicy + '_>> {
        let rule = command.rule.value::<CommandRule>();
        let policy = CommandPolicy {
            objects: Vec::new(),
            headers: self.subject(&rule).map(|subject| Box::new(subject) as _),
            texts: &self.texts,
            probe: Box::new(|command: &Command| self.is_self_contained(command)),
        };
        Some(match rule.purpose {
            // Which of the system's headers it read is not known.
            Purpose::Compile(rule) if rule.language == Language::Resource => return None,
            Purpose::Compile(rule) => Box::new(CommandPolicy { objects: vec![rule.object.into()], ..policy }),
            Purpose::DeviceLink(rule) => Box::new(CommandPolicy { objects: rule.files(), ..policy }),
            Purpose::Stage(StageRule { movable, salt, pass, .. }) => {
                let options = KeyOptions { movable: movable?, salt, is_remotable: false };
                Box::new(StagePolicy { options, pass: pass.map(|_| policy) })
            }
            Purpose::Other => return None,
        })
    }

    /// Stands for what the tool of `invocation` makes of the environment.
    pub(super) fn fingerprint(&self, invocation: &Invocation, purpose: &Purpose, language: Option<Language>) -> Digest {
        match (purpose, language) {
            (Purpose::Compile(rule), _) => {
                let mut known = lock(&self.by_options);
                let ask = || self.fingerprints.of(self.compile_questions(rule));
                *known.entry((rule.language, rule.options.0)).or_insert_with(ask)
            }
            (Purpose::DeviceLink(rule), Some(language)) => {
                self.fingerprints.of(self.toolchain.plan_question(language, invocation, &rule.files()))
            }
            _ => self.fingerprints.of(self.toolchain.tool_question(invocation)),
        }
    }

    fn compile_questions(&self, rule: &CompileRule) -> Vec<Invocation> {
        self.toolchain.compile_questions(rule.language, self.options(rule.options))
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

    /// Fills the caches of the search path and of what the headers hold.
    fn read_headers_ahead(&self, rule: &CommandRule) {
        for header in self.subject(rule).iter().flat_map(|subject| subject.predict_inputs(&RealDisk, true)) {
            self.texts.scope(&RealDisk, self.paths.root.as_ref(), &header);
        }
    }

    /// With no list, a header's edit would go unnoticed, so a missing one fails the compile.
    fn read_headers(&self, disk: &dyn Disk, reports: &[HeaderReport]) -> Result<Vec<PathBuf>, String> {
        let mut headers = Vec::new();
        for report in reports {
            let bytes = disk.read(self.paths.absolute(report.path()).as_ref());
            let bytes =
                bytes.map_err(|error| format!("the compiler did not list the headers that it read: {error}"))?;
            headers.extend(report.parse_in(self.paths.root.as_ref(), &bytes)?);
        }
        Ok(headers)
    }

    /// The record must be the same whichever way the object was made, so it names no file of a stage or of a
    /// precompiled header. A depfile from the cache may name those of another build directory.
    fn drop_own_files(&self, subject: &Subject<'_>, read: &mut Vec<PathBuf>) {
        if subject.language == Language::Sycl || !subject.options.pch.is_empty() {
            read.retain(|path| !Paths::serves_fast_path(path));
        }
    }
}

impl Interpreter for Rules {
    fn run(&self, disk: &dyn Disk, rule: &Rule, output: &Path) -> Result<Discovered, String> {
        builtin::run(rule, &self.runner, self.context.as_deref(), disk, output)
    }

    /// A compile ends with a look at its headers, which asks the compiler for its search path and so takes a job.
    fn prepare(&self, _: &dyn Disk, command: &Command) -> Result<(), String> {
        if !self.runner.may_read_ahead.load(Ordering::Relaxed) {
            return Ok(());
        }
        let rule = command.rule.value::<CommandRule>();
        if self.runner.subject(&rule).is_some() && self.runner.may_read_ahead.swap(false, Ordering::Relaxed) {
            let runner = self.runner.clone();
            let _ = std::thread::Builder::new().spawn(move || runner.read_headers_ahead(&rule));
        }
        Ok(())
    }

    /// The graph says which of the build's own files an action depends on, but for what generators make.
    fn review(&self, command: &Command, observation: &mut Observation) {
        let paths = &self.runner.paths;
        let (made, generated) = (self.runner.made.get_or_init(|| MadeByBuilds::new(paths)), paths.generated());
        // A linker opens the libraries that its inputs need, even while those are being linked.
        let is_compile = self.runner.subject(&command.rule.value()).is_some();
        let is_made = |path: &Path| made.contains(path) || !is_compile && paths.is_product(path);
        observation.inputs.retain(|input| !is_made(&input.path) || input.path.starts_with(&generated));
    }

    fn discover(&self, disk: &dyn Disk, command: &Command, printed: &[u8]) -> Result<Discovered, String> {
        let rule = command.rule.value::<CommandRule>();
        let read = |path: &Path| disk.read(&command.directory.join(path)).ok();
        let consulted = named_files(&command.argv, &command.environment, read);
        let mut discovered = Discovered { read: self.runner.read_headers(disk, &rule.reports)?, consulted };
        if is_remapped(command) {
            // Precompiled headers and icpx make paths from `$PWD`.
            for path in &mut discovered.read {
                *path = path.strip_prefix(HERE).map_or_else(|_| path.clone(), Path::to_owned);
            }
        }
        if let Some(subject) = self.runner.subject(&rule) {
            self.runner.drop_own_files(&subject, &mut discovered.read);
            self.runner.add_places_searched(disk, subject.compile(), &mut discovered)?;
            if !subject.language.is_c_family() {
                self.runner.add_embedded_files(disk, subject.compile(), &mut discovered);
            }
        }
        match rule.purpose {
            Purpose::Compile(CompileRule { object, .. }) if self.runner.target.abi == Abi::Msvc => {
                clear_timestamp(&command.directory.join(&object))
                    .map_err(|error| format!("cannot clear the date in {object}: {error}"))?;
            }
            Purpose::DeviceLink(_) | Purpose::Stage(StageRule { images: Some(_), .. })
                if !undefined_device_symbols(printed).is_empty() =>
            {
                return Err("it left device functions undefined".to_owned());
            }
            Purpose::Stage(StageRule { images: Some(files), .. }) => {
                pack_images(disk, &command.directory, &files).map_err(|error| error.to_string())?;
            }
            Purpose::DeviceLink(rule) => {
                let mut contents = rule.files().into_iter().map(|path| read(path.as_ref()).unwrap_or_default());
                let registers = contents.next().is_some_and(|output| registers_device_code(&output));
                if !registers && contents.any(|object| awaits_device_link(&object)) {
                    let cause = "give the compiles and the device link the same offload driver";
                    return Err(format!("its output registers no device code, so no kernel could start; {cause}"));
                }
            }
            Purpose::Compile(_) | Purpose::Stage(_) | Purpose::Other => {}
        }
        Ok(discovered)
    }

    fn cache_policy(&self, command: &Command) -> Option<Box<dyn CachePolicy + '_>> {
        self.runner.cache_policy(command)
    }

    fn fast_path(&self, command: &Command) -> Option<Box<dyn FastPath + '_>> {
        fast_path::of(&self.runner, command)
    }
}
