//! One generator as one of the engine's actions.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Digest, Disk, Hasher, Stamp, lock, reach};
use opforge_engine::observe::{self, Detail, Observation};
use opforge_engine::{Action, Command, Discovered, Graph, Interpreter, Rule, Work};
use opforge_manifests::{Generator, Problem};
use opforge_toolchains::{HeaderReport, Variables, on_path};
use rustc_hash::{FxHashMap, FxHashSet};

use super::last_run::{LastRun, Observed};
use super::tools::Tools;
use super::{directory, template};
use crate::environment::Inherited;
use crate::event::ActionKind;
use crate::ownership::MadeByBuilds;
use crate::paths::Paths;

/// Raise it when the same generator would make other files.
const FORMAT: u32 = 1;
/// The guess at its time and memory until it has run once.
const GUESS: (Duration, u64) = (Duration::from_secs(2), 384 << 20);

/// The interpreter of the generators' graph. An action's rule is its generator's name, and its key.
pub(super) struct Runs {
    by_name: FxHashMap<String, Run>,
    made: MadeByBuilds,
    /// Whether a generator runs for more than a changed file or command.
    consults_last_run: bool,
}

/// What is done before and after a generator's commands.
struct Run {
    generator: Generator,
    /// The shared libraries of the project's own programs.
    libraries: Vec<PathBuf>,
    /// The directories of the generators that it waits for, and of those that they wait for.
    upstream: Vec<Utf8PathBuf>,
    /// The files that its arguments name, with their stamps from before it ran.
    named: Mutex<Vec<(PathBuf, Stamp)>>,
    /// Those of them that have changed while it ran.
    suspects: Mutex<FxHashSet<PathBuf>>,
    observation: Mutex<Option<Observation>>,
}

pub(super) fn of(generator: &Generator, tools: &Tools, graph: &Graph, is_dry: bool) -> Result<Action, Problem> {
    let listing = directory::listing(&generator.output_directory);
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
    let after = generator.after.iter().map(|name| directory::listing(&generator.output_directory.with_file_name(name)));
    let programs = commands.iter().map(|command| Utf8Path::new(&command.argv[0]).to_owned());
    let programs =
        programs.filter(|program| !generator.output_directory.parent().is_some_and(|home| program.starts_with(home)));
    let inputs: indexmap::IndexSet<_> = generator
        .inputs
        .iter()
        .cloned()
        .chain(hidden_inputs(generator))
        .chain(after)
        .chain(programs)
        .map(|path| graph.file(path))
        .collect();
    let outputs = generator.outputs.iter().chain([&listing]).map(|path| graph.file(path)).collect();

    let mut key = Hasher::default();
    key.field(FORMAT.to_le_bytes())
        .field(format!("{:?}", (&generator.templates, &generator.values, &generator.depfile)));
    let is_intact = directory::is_intact(&generator.output_directory);
    if is_dry && (!is_intact || tools.are_outdated(generator)) {
        key.field("outdated");
    } else if !is_intact {
        std::fs::remove_file(&listing).map_err(|error| {
            Problem::at(&generator.name.span, format!("cannot remove {listing}: {error}"))
                .help("check its directory's permissions")
        })?;
    }
    let rule = Rule::new(&(&generator.name.value, key.finish()));
    let work = match commands.pop() {
        None => Work::Builtin(rule),
        Some(last) => {
            let stdout = generator.stdout.clone().map(Into::into);
            Work::Command(Command {
                earlier: commands,
                stdout,
                salt: Some(key.finish()),
                observe: Detail::Links,
                rule,
                ..last
            })
        }
    };
    let (kind, subject, (cost, memory)) = (ActionKind::Generate.name().into(), generator.name.value.clone(), GUESS);
    Ok(Action { kind, subject, cost, memory, ..Action::new(inputs.into_iter().collect(), outputs, work) })
}

/// Globs pass over files whose names start with a dot. Where nothing is observed, those in `inputs` count all the same.
fn hidden_inputs(generator: &Generator) -> Vec<Utf8PathBuf> {
    let directories = generator.input_directories.iter().filter(|_| observe::obstacle().is_some());
    let parents = generator.inputs.iter().filter_map(|path| path.parent());
    let mut directories: indexmap::IndexSet<&Utf8Path> = directories.map(Utf8PathBuf::as_path).collect();
    let inner: Vec<_> =
        parents.filter(|parent| directories.iter().any(|directory| parent.starts_with(directory))).collect();
    directories.extend(inner);
    let entries =
        directories.into_iter().flat_map(|directory| directory.read_dir_utf8().into_iter().flatten().flatten());
    let hidden = entries.filter(|entry| entry.file_name().starts_with('.') && entry.path().is_file());
    let mut paths: Vec<Utf8PathBuf> = hidden.map(|entry| entry.into_path()).collect();
    paths.sort();
    paths
}

fn upstream(generator: &Generator, all: &[Generator]) -> Vec<Utf8PathBuf> {
    let names = reach(&generator.after, |name| {
        all.iter().filter(move |other| other.name.value == *name).flat_map(|other| &other.after)
    });
    names.into_iter().map(|name| generator.output_directory.with_file_name(name)).collect()
}

fn program(generator: &Generator, word: &str, tools: &Tools) -> Result<String, Problem> {
    let path = generator.directory.join(word);
    let is_path = word.contains(['/', '\\']);
    let is_generated = generator.output_directory.parent().is_some_and(|home| path.starts_with(home));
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
        let message = format!("generator `{}` runs `{word}`, which is {what}", generator.name.value);
        Problem::at(&generator.name.span, message).help(help)
    })
}

impl Runs {
    pub(super) fn new(generators: &[Generator], tools: &Tools, paths: &Paths, consults_last_run: bool) -> Self {
        let run = |generator: &Generator| Run {
            generator: generator.clone(),
            libraries: tools.libraries(generator),
            upstream: upstream(generator, generators),
            named: Mutex::default(),
            suspects: Mutex::default(),
            observation: Mutex::default(),
        };
        let by_name = generators.iter().map(|generator| (generator.name.value.clone(), run(generator))).collect();
        Self { by_name, made: MadeByBuilds::new(paths), consults_last_run }
    }

    fn of(&self, rule: &Rule) -> &Run {
        let (name, _key): (String, Digest) = rule.value();
        &self.by_name[&name]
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

    fn outdated(&self, action: &Action) -> Option<String> {
        let Work::Command(command) = &action.work else { return None };
        self.consults_last_run.then(|| LastRun::reason(&self.of(&command.rule).generator))?
    }

    fn review(&self, command: &Command, observation: &mut Observation) {
        let run = self.of(&command.rule);
        // The programs of the project are in the graph, and what else a build makes comes after the generators.
        let is_input = |path: &Path| !self.made.contains(path) || run.upstream.iter().any(|own| path.starts_with(own));
        observation.inputs.retain(|input| is_input(&input.path));
        *lock(&run.observation) = Some(observation.clone());
    }

    fn discover(&self, disk: &dyn Disk, command: &Command, _: &[u8]) -> Result<Discovered, String> {
        let run = self.of(&command.rule);
        let discovered = run.conclude(disk)?;
        run.record(disk, command, &discovered).map_err(|error| error.to_string())?;
        Ok(discovered)
    }
}

impl Run {
    fn prepare(&self, disk: &dyn Disk) -> Result<(), String> {
        let generator = &self.generator;
        let files = generator.outputs.iter().chain(&generator.depfile);
        directory::empty(&generator.output_directory, files.filter_map(|path| path.parent()))
            .map_err(|error| error.to_string())?;
        for (from, to) in &generator.templates {
            let bytes = disk.read(from.as_ref()).map_err(|error| error.to_string())?;
            let filled = template::fill(&bytes, &generator.values)
                .map_err(|(line, problem)| format!("{from}:{line}: {problem}"))?;
            disk.write(to.as_ref(), &filled).map_err(|error| error.to_string())?;
        }
        lock(&self.observation).take();
        let words = generator.commands.iter().flat_map(|words| &words[1..]);
        let paths = words.flat_map(|word| [word.as_str(), word.rsplit(['=', '@']).next().unwrap_or(word)]);
        let paths = paths.map(|path| generator.directory.join(path).into_std_path_buf());
        let named =
            paths.filter(|path| path.is_file()).filter_map(|path| Some((path.clone(), disk.stamp(&path).ok()??)));
        *lock(&self.named) = named.collect();
        Ok(())
    }

    fn conclude(&self, disk: &dyn Disk) -> Result<Discovered, String> {
        let generator = &self.generator;
        let mut read = self.libraries.clone();
        if let Some(path) = &generator.depfile {
            let bytes = disk.read(path.as_ref()).map_err(|error| format!("it did not write its depfile: {error}"))?;
            read.extend(HeaderReport::Depfile(path.clone()).parse_in(generator.directory.as_ref(), &bytes)?);
        }
        let named = std::mem::take(&mut *lock(&self.named));
        let observation = lock(&self.observation);
        // A script that `inputs` forgot is an input all the same, and a file that the commands wrote is none. Unobserved,
        // one that was saved meanwhile looks the same, so the engine gets it and runs them again, which tells.
        let mut suspects = lock(&self.suspects);
        for (path, then) in named {
            let is_steady = disk.stamp(&path).ok().flatten() == Some(then);
            let is_input = match observation.as_ref().filter(|observation| observation.is_complete) {
                Some(observation) => is_steady && !observation.inputs.iter().any(|input| input.path == path),
                None => is_steady || path.is_file() && suspects.insert(path.clone()),
            };
            if is_input {
                read.push(path);
            }
        }
        let is_own =
            |path: &Path| generator.directory.as_std_path().join(path).starts_with(&generator.output_directory);
        read.retain(|path| !is_own(path));
        directory::write_listing(&generator.output_directory).map_err(|error| error.to_string())?;
        Ok(Discovered { read, ..Discovered::default() })
    }

    fn record(&self, disk: &dyn Disk, command: &Command, discovered: &Discovered) -> std::io::Result<()> {
        let generator = &self.generator;
        let observation = lock(&self.observation).take();
        let observed = match &observation {
            Some(observation) if observation.is_complete => Observed::Wholly,
            None if observe::obstacle().is_some() => Observed::NotAtAll,
            _ => Observed::Partly,
        };
        let mut files: Vec<PathBuf> = generator.inputs.iter().map(PathBuf::from).collect();
        files.extend(discovered.read.iter().map(|path| command.directory.join(path)));
        files.extend(command.earlier.iter().chain([command]).map(|part| PathBuf::from(&part.argv[0])));
        files.extend(observation.into_iter().flat_map(|observation| observation.inputs).map(|input| input.path));
        let results = disk.digest(directory::listing(&generator.output_directory).as_ref())?;
        let inherited = LastRun::read(generator).map_or_else(Inherited::new, |last| {
            last.inherited.next(last.results == results, generator.commands.concat().join(" ").as_bytes(), &files)
        });
        LastRun { inherited, observed, results }.write(generator)
    }
}
