//! One generator as one of the engine's actions.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use camino::Utf8Path;
use opforge_engine::{Action, Command, Digest, Discovered, Disk, Graph, Hasher, Interpreter, Rule, Stamp, Work};
use opforge_manifests::Generator;
use opforge_toolchains::{HeaderReport, Variables, on_path};
use rustc_hash::FxHashMap;

use super::tools::Tools;
use super::{folder, template};
use crate::event::ActionKind;

/// Raise it when the same generator would make other files.
const FORMAT: u32 = 1;
/// The guess at its time and memory until it has run once.
const GUESS: (Duration, u64) = (Duration::from_secs(2), 384 << 20);

/// The interpreter of the generators' graph. An action's rule is its generator's name, and its key.
pub(super) struct Runs(FxHashMap<String, Run>);

/// What is done before and after a generator's commands.
struct Run {
    generator: Generator,
    /// The shared libraries of the project's own programs.
    libraries: Vec<PathBuf>,
    /// The files that its arguments name, as they stood before it ran.
    named: Mutex<Vec<(PathBuf, Stamp)>>,
}

/// An error is a message with its help.
pub(super) fn of(
    generator: &Generator,
    tools: &Tools,
    graph: &Graph,
    is_dry: bool,
) -> Result<Action, (String, String)> {
    let listing = folder::listing(&generator.folder);
    let environment: Variables =
        generator.environment.iter().map(|(name, value)| (name.clone(), Some(value.into()))).collect();
    let mut commands = Vec::new();
    for words in &generator.commands {
        let argv = [program(generator, &words[0], tools)?].into_iter().chain(words[1..].iter().cloned()).collect();
        commands.push(Command {
            argv,
            directory: generator.directory.clone().into(),
            environment: environment.clone(),
            ..Command::default()
        });
    }
    let after = generator.after.iter().map(|name| folder::listing(&generator.folder.with_file_name(name)));
    let programs = commands.iter().map(|command| Utf8Path::new(&command.argv[0]).to_owned());
    let programs = programs.filter(|program| !generator.folder.parent().is_some_and(|home| program.starts_with(home)));
    let inputs: indexmap::IndexSet<_> =
        generator.inputs.iter().cloned().chain(after).chain(programs).map(|path| graph.file(path)).collect();
    let outputs = generator.outputs.iter().chain([&listing]).map(|path| graph.file(path)).collect();

    let mut key = Hasher::default();
    key.field(FORMAT.to_le_bytes())
        .field(format!("{:?}", (&generator.templates, &generator.values, &generator.depfile)));
    let is_intact = folder::is_intact(&generator.folder);
    if is_dry && (!is_intact || tools.are_outdated(generator)) {
        key.field("outdated");
    } else if !is_intact {
        std::fs::remove_file(&listing).map_err(|error| {
            (format!("cannot remove {listing}: {error}"), "check its folder's permissions".to_owned())
        })?;
    }
    let rule = Rule::new(&(&generator.name.value, key.finish()));
    let work = match commands.pop() {
        None => Work::Builtin(rule),
        Some(last) => {
            let stdout = generator.stdout.clone().map(Into::into);
            Work::Command(Command { earlier: commands, stdout, salt: Some(key.finish()), rule, ..last })
        }
    };
    let (kind, subject, (cost, memory)) = (ActionKind::Generate.name().into(), generator.name.value.clone(), GUESS);
    Ok(Action { kind, subject, cost, memory, ..Action::new(inputs.into_iter().collect(), outputs, work) })
}

fn program(generator: &Generator, word: &str, tools: &Tools) -> Result<String, (String, String)> {
    let path = generator.directory.join(word);
    let is_path = word.contains(['/', '\\']);
    let is_generated = generator.folder.parent().is_some_and(|home| path.starts_with(home));
    let found = tools.program(word).or_else(|| match is_path {
        true if is_generated => Some(path.clone()),
        true => on_path(path.as_str()),
        false => on_path(word),
    });
    found.map(Into::into).ok_or_else(|| {
        let help = match (path.is_file(), is_path) {
            (true, true) => "make it executable, or put its interpreter before it".to_owned(),
            (true, false) => {
                format!("write `./{word}` for the file beside the manifest, or put its interpreter before it")
            }
            (false, _) => "install it, or correct the name".to_owned(),
        };
        let what = if is_path { "not a program" } else { "neither on PATH nor one of the project's executables" };
        (format!("generator `{}` runs `{word}`, which is {what}", generator.name.value), help)
    })
}

impl Runs {
    pub(super) fn new(generators: &[Generator], tools: &Tools) -> Self {
        let run = |generator: &Generator| Run {
            generator: generator.clone(),
            libraries: tools.libraries(generator),
            named: Mutex::default(),
        };
        Self(generators.iter().map(|generator| (generator.name.value.clone(), run(generator))).collect())
    }

    fn of(&self, rule: &Rule) -> &Run {
        let (name, _key): (String, Digest) = rule.value();
        &self.0[&name]
    }
}

impl Interpreter for Runs {
    fn run(&self, disk: &dyn Disk, rule: &Rule, _: &Path) -> Result<Discovered, String> {
        self.of(rule).prepare(disk)?;
        self.of(rule).conclude(disk)
    }

    fn prepare(&self, disk: &dyn Disk, command: &Command) -> Result<(), String> {
        self.of(&command.rule).prepare(disk)
    }

    fn discover(&self, disk: &dyn Disk, command: &Command, _: &[u8]) -> Result<Discovered, String> {
        self.of(&command.rule).conclude(disk)
    }
}

impl Run {
    fn prepare(&self, disk: &dyn Disk) -> Result<(), String> {
        let generator = &self.generator;
        let files = generator.outputs.iter().chain(&generator.depfile);
        folder::empty(&generator.folder, files.filter_map(|path| path.parent())).map_err(|error| error.to_string())?;
        for (from, to) in &generator.templates {
            let bytes = disk.read(from.as_ref()).map_err(|error| error.to_string())?;
            let filled = template::fill(&bytes, &generator.values)
                .map_err(|(line, problem)| format!("{from}:{line}: {problem}"))?;
            disk.write(to.as_ref(), &filled).map_err(|error| error.to_string())?;
        }
        let words = generator.commands.iter().flat_map(|words| &words[1..]);
        let paths = words.flat_map(|word| [word.as_str(), word.rsplit(['=', '@']).next().unwrap_or(word)]);
        let paths = paths.map(|path| generator.directory.join(path).into_std_path_buf());
        let named =
            paths.filter(|path| path.is_file()).filter_map(|path| Some((path.clone(), disk.stamp(&path).ok()??)));
        *self.named.lock().unwrap_or_else(PoisonError::into_inner) = named.collect();
        Ok(())
    }

    fn conclude(&self, disk: &dyn Disk) -> Result<Discovered, String> {
        let generator = &self.generator;
        let mut read = self.libraries.clone();
        if let Some(path) = &generator.depfile {
            let bytes = disk.read(path.as_ref()).map_err(|error| format!("it did not write its depfile: {error}"))?;
            read.extend(HeaderReport::Depfile(path.clone()).parse(&bytes)?);
        }
        // A script that `inputs` forgot is an input all the same, and a file that the commands wrote is none.
        let named = std::mem::take(&mut *self.named.lock().unwrap_or_else(PoisonError::into_inner));
        read.extend(
            named
                .into_iter()
                .filter(|(path, then)| disk.stamp(path).ok().flatten() == Some(*then))
                .map(|(path, _)| path),
        );
        let is_own = |path: &Path| generator.directory.as_std_path().join(path).starts_with(&generator.folder);
        read.retain(|path| !is_own(path));
        folder::seal(&generator.folder).map_err(|error| error.to_string())?;
        Ok(Discovered { read, ..Discovered::default() })
    }
}
