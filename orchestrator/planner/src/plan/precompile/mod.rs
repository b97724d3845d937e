//! Compiles sources with the headers of `pch` precompiled, as a fast path that is in no key.
//!
//! So an object is the same action with it or without, and the headers are precompiled only when a compile has to run.

mod sycl;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use opforge_engine::{Action, CachePolicy, Command, Disk, FastPath, Graph};
use opforge_toolchains::{Compile, CxxPrecompilation, Language, Options, Piece, SyclPrecompilation};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::actions::command_of;
use super::compile::{command_digest, guess};
use super::rules::{CompileRule, Purpose, Runner};
use crate::caching::is_remapped;
use crate::event::ActionKind;

/// Runs a command, and gives what it printed unless it failed.
type Run<'a> = &'a mut dyn FnMut(&Command) -> Option<Vec<u8>>;

/// By name, each worked out when a compile first needs it. `None` for a set that is declined.
#[derive(Default)]
pub(super) struct Sets(Mutex<FxHashMap<String, Option<Arc<Set>>>>);

enum Set {
    Cxx(Box<CxxPrecompilation>),
    Sycl(Box<SyclPrecompilation>),
}

/// By options and language, the name of the set of precompiled headers. Those with the same command share one.
pub(super) type Names = FxHashMap<(*const Options, Language), String>;

/// The least number of sources for which a set saves more than it costs. A C++ set costs about one compile. A SYCL set
/// with its probes costs three readings of the headers, and each use saves six tenths of one.
fn least_users(language: Language) -> usize {
    if language == Language::Sycl { 5 } else { 2 }
}

/// Chooses the sets that pay.
pub(super) fn choose(context: &Context) -> Names {
    let mut names = Names::default();
    let mut users = FxHashMap::<String, FxHashSet<&Utf8Path>>::default();
    for compile in (0..context.objects.len()).flat_map(|node| context.compiles(node)) {
        let Compile { language, options, object, .. } = compile;
        if options.first_headers(language).is_empty() || language == Language::Sycl && !options.sycl.precompile {
            continue;
        }
        let name = names.entry((options, language)).or_insert_with(|| {
            let command = command_digest(&context.toolchain, language, options);
            command.map(|digest| format!("{digest:.14}")).unwrap_or_default()
        });
        users.entry(name.clone()).or_default().insert(object);
    }
    names.retain(|&(_, language), name| {
        let (count, least) = (users[name].len(), least_users(language));
        if count < least {
            tracing::debug!("`pch` is not precompiled for {count} {language:?} sources: it pays from {least}");
        }
        count >= least
    });
    names
}

/// Deletes the sets that no source uses any more. Each takes a hundred megabytes or so.
pub(super) fn remove_others(runner: &Runner, disk: &dyn Disk, names: &Names) {
    let directory = runner.paths.absolute(&runner.paths.precompiled());
    for entry in directory.read_dir_utf8().into_iter().flatten().flatten() {
        if entry.file_name().split_once('.').is_some_and(|(name, _)| !names.values().any(|used| used == name)) {
            let _ = disk.remove(entry.path().as_ref());
        }
    }
}

pub(super) struct Precompile<'a> {
    runner: &'a Runner,
    rule: CompileRule,
    object: Utf8PathBuf,
    name: String,
}

impl<'a> Precompile<'a> {
    pub(super) fn of(runner: &'a Runner, rule: CompileRule) -> Option<Self> {
        Some(Self { runner, object: rule.object.clone()?, name: rule.precompiled.clone()?, rule })
    }

    fn compile(&self) -> Compile<'_> {
        let options = &self.runner.options[self.rule.options.0 as usize];
        Compile { language: self.rule.language, source: &self.rule.source, object: &self.object, options }
    }

    fn set(&self, disk: &dyn Disk, command: &Command) -> Option<Arc<Set>> {
        let mut sets = self.runner.precompiled.0.lock().unwrap_or_else(PoisonError::into_inner);
        let set = sets.entry(self.name.clone()).or_insert_with(|| {
            let set = self.new_set(disk, command).map(Arc::new);
            set.inspect_err(|reason| tracing::debug!("`pch` is not precompiled for {}: {reason}", self.rule.source))
                .ok()
        });
        set.clone()
    }

    fn new_set(&self, disk: &dyn Disk, command: &Command) -> Result<Set, &'static str> {
        let (toolchain, Compile { language, options, .. }) = (&self.runner.toolchain, self.compile());
        let stem = self.runner.paths.precompiled().join(&self.name);
        if toolchain.is_wrapped(language) {
            return Err("the compiler is behind a script or a launcher");
        }
        if self.runner.cache_policy(command).and_then(|policy| policy.key_options(disk, command)).is_none() {
            return Err("a flag has the compiler read or write more files");
        }
        match language {
            Language::Sycl if !is_remapped(command) => Err("a flag needs the real name of the directory"),
            Language::Sycl => toolchain.sycl_precompilation(options, &stem).map(Box::new).map(Set::Sycl),
            _ => toolchain.cxx_precompilation(options, &stem).map(Box::new).map(Set::Cxx),
        }
    }

    fn action(&self, graph: &Graph, piece: Piece) -> Action {
        let Piece { name, readings, earlier, invocation, source, inputs, outputs } = piece;
        let (runner, language) = (self.runner, self.rule.language);
        let purpose = Purpose::Compile(CompileRule { source, object: None, precompiled: None, ..self.rule.clone() });
        let (inputs, outputs) = (runner.files(graph, inputs), runner.files(graph, outputs));
        let mut action = runner.cacheable_command(graph, invocation, (language, purpose), inputs, outputs);
        if let Some(command) = command_of(&mut action) {
            command.earlier = earlier.into_iter().map(|argv| part(command, argv)).collect();
        }
        let headers = &self.compile().options.pch;
        let more = if headers.len() > 1 { format!(" and {} more", headers.len() - 1) } else { String::new() };
        let (kind, subject) = (ActionKind::Precompile.name().into(), format!("{}{more}: {name}", headers[0]));
        let (cost, memory) = guess(language);
        let memory = if readings == 0 { 0 } else { memory };
        Action { kind, subject, cost: cost * readings, memory, quiet: readings == 0, ..action }
    }

    fn absolute(&self, path: &Utf8Path) -> PathBuf {
        self.runner.paths.absolute(path).into()
    }

    /// `None` for an empty file, which is what an action that failed to precompile leaves.
    fn read(&self, disk: &dyn Disk, path: &Utf8Path) -> Option<Vec<u8>> {
        disk.read(&self.absolute(path)).ok().filter(|bytes| !bytes.is_empty())
    }

    fn compile_cxx(
        &self,
        with: &CxxPrecompilation,
        disk: &dyn Disk,
        command: &Command,
        run: Run<'_>,
    ) -> Option<Vec<u8>> {
        let precompiled_headers = self.read(disk, with.depfile())?;
        let invocation = self.runner.toolchain.precompiled_compile(self.compile(), with)?;
        let printed = run(&Command { cosmetic: command.cosmetic.clone(), ..part(command, invocation.argv) })?;
        let depfile = self.absolute(invocation.headers.first()?.path());
        disk.append(&depfile, &[b"\n", &precompiled_headers[..]].concat()).ok()?;
        Some(printed)
    }
}

impl FastPath for Precompile<'_> {
    fn prerequisite_actions(&self, disk: &dyn Disk, command: &Command, graph: &Graph) -> Vec<Action> {
        match self.set(disk, command).as_deref() {
            Some(Set::Cxx(with)) => vec![self.action(graph, with.piece())],
            Some(Set::Sycl(with)) => self.sycl_actions(with, graph),
            None => Vec::new(),
        }
    }

    fn take(&self, disk: &dyn Disk, command: &Command, run: Run<'_>) -> Option<Vec<u8>> {
        let printed = match &*self.set(disk, command)? {
            Set::Cxx(with) => self.compile_cxx(with, disk, command, run),
            Set::Sycl(with) => self.compile_sycl(with, disk, command, run),
        };
        if printed.is_none() {
            tracing::debug!("{} is compiled again, without its precompiled headers", self.rule.source);
        }
        printed
    }
}

fn part(whole: &Command, argv: Vec<String>) -> Command {
    Command { argv, directory: whole.directory.clone(), environment: whole.environment.clone(), ..Command::default() }
}
