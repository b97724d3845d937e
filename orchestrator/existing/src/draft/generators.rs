//! Custom commands as `[generate.NAME]`. Each one's `{{out}}` stands for the old build directory.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::NodeId;
use opforge_base::paths::lexical;
use opforge_linkage::Kind;
use opforge_manifests::draft::unused_name;
use opforge_toolchains::command_line::Shell;

use super::Drafter;
use super::settings::Entry;
use crate::project::{CustomCommand, Generator, Project};

/// What CMake adds to a command for its own purposes, after `-E`.
const BOOKKEEPING: [&str; 3] = ["cmake_echo_color", "cmake_transform_depfile", "touch_nocreate"];

/// A name for each custom command that makes one of `files`, or an input of such a command, by its index.
pub(super) fn needed<'a>(
    project: &'a Project,
    files: impl Iterator<Item = &'a Utf8Path>,
    taken: &[String],
) -> IndexMap<usize, String> {
    let (mut names, mut taken) = (IndexMap::new(), taken.iter().cloned().collect());
    let mut open: Vec<&Utf8Path> = files.collect();
    open.reverse();
    while let Some(file) = open.pop() {
        let Some(index) = producer(project, file).filter(|index| !names.contains_key(index)) else { continue };
        let stem = file.file_stem().unwrap_or_default().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        names.insert(index, unused_name(&mut taken, &format!("gen_{stem}"), None).replace('-', "_"));
        open.extend(project.custom_commands[index].inputs.iter().map(Utf8PathBuf::as_path));
    }
    names
}

/// The custom command that writes a file of the build directory.
pub(super) fn producer(project: &Project, file: &Utf8Path) -> Option<usize> {
    if !project.generated.contains(file) || !file.starts_with(&project.directory) {
        return None;
    }
    project.custom_commands.iter().position(|command| command.outputs.iter().any(|output| output == file))
}

/// One program's run.
struct Run {
    directory: Utf8PathBuf,
    words: Vec<String>,
    stdout: Option<Utf8PathBuf>,
}

impl Drafter<'_> {
    pub(super) fn generator(&self, index: usize) -> Vec<Entry> {
        let (project, command) = (self.project, &self.project.custom_commands[index]);
        let inside =
            |path: &Utf8Path| path.strip_prefix(&project.directory).unwrap_or(path).as_str().replace('\\', "/");
        let runs = runs(project, command).unwrap_or_else(|| {
            let words = ["sh".to_owned(), "-c".to_owned(), command.lines.join(" && ")].into();
            vec![Run { directory: project.directory.clone(), words, stdout: None }]
        });
        let mut directories: BTreeSet<&Utf8Path> = command.outputs.iter().filter_map(|path| path.parent()).collect();
        directories.extend(runs.iter().map(|run| run.directory.as_path()));
        directories.retain(|path| path.starts_with(&project.directory) && *path != project.directory);

        let mut commands: Vec<Vec<String>> = Vec::new();
        if !directories.is_empty() {
            let make = if project.generator == Generator::CMake { "cmake -E make_directory" } else { "mkdir -p" };
            let directories = directories.iter().map(|path| format!("{{{{out}}}}/{}", inside(path)));
            commands.push(make.split(' ').map(str::to_owned).chain(directories).collect());
        }
        commands.extend(runs.iter().map(|run| self.command(index, run)));
        let mut entries: Vec<Entry> =
            commands.into_iter().map(|words| Entry { key: "command".into(), words }).collect();
        let mut others = IndexSet::new();
        for input in &command.inputs {
            match producer(project, input) {
                Some(other) => others.extend(self.generators.get(&other).filter(|_| other != index)),
                None if input.is_file() && project.owns(input.as_ref()) && self.target_of(input).is_none() => {
                    entries.push(Entry::new("inputs", self.pattern(input)));
                }
                None => {}
            }
        }
        entries.extend(others.into_iter().map(|name| Entry::new("deps", name)));
        let stdout = runs.last().and_then(|run| run.stdout.as_ref());
        entries.extend(stdout.map(|path| Entry::new("stdout", inside(path))));
        let outputs =
            command.outputs.iter().filter(|path| path.starts_with(&project.directory) && Some(*path) != stdout);
        entries
            .extend(outputs.filter(|path| path.extension().is_some()).map(|path| Entry::new("outputs", inside(path))));
        entries
    }

    fn target_of(&self, file: &Utf8Path) -> Option<NodeId> {
        self.project.targets.position(|target| target.file == file)
    }

    /// A generator's commands run in the manifest's directory, so each path that is known becomes absolute.
    fn command(&self, index: usize, run: &Run) -> Vec<String> {
        let (project, command) = (self.project, &self.project.custom_commands[index]);
        let resolve =
            |word: &str| Utf8PathBuf::try_from(lexical(run.directory.join(word).as_ref())).unwrap_or_default();
        let is_known = |path: &Utf8PathBuf| {
            command.outputs.contains(path)
                || command.inputs.contains(path)
                || path.is_file() && project.owns(path.as_ref())
        };
        let mut named: Vec<Utf8PathBuf> = run.stdout.iter().cloned().collect();
        let mut words = Vec::new();
        for word in &run.words {
            let (option, value) = word.split_at(word.find('=').map_or(0, |equals| equals + 1));
            let path = resolve(value);
            let is_path = is_known(&path) && value.contains(['.', '/']) || Utf8Path::new(value).is_absolute();
            words.push(self.text(
                &if is_path && !value.starts_with('/') { format!("{option}{path}") } else { word.clone() },
                Some(index),
            ));
            named.extend(is_path.then_some(path));
        }
        let program =
            self.target_of(&resolve(&run.words[0])).filter(|&it| project.targets[it].kind == Kind::Executable);
        if let Some(target) = program {
            words[0] = self.names[target].clone();
        } else if Utf8Path::new(&words[0]).file_stem() == Some("cmake") {
            words[0] = "cmake".to_owned();
        }
        let names_outputs = command.outputs.iter().all(|output| named.iter().any(|path| output.starts_with(path)));
        let is_in_place =
            names_outputs && run.directory.starts_with(&project.directory) || run.directory == self.destination;
        if is_in_place || program.is_some() {
            if !is_in_place {
                self.misplaced.borrow_mut().push(self.generators[&index].clone());
            }
            return words;
        }
        let enter = if project.generator == Generator::CMake { "cmake -E chdir" } else { "env -C" };
        enter
            .split(' ')
            .map(str::to_owned)
            .chain([self.text(run.directory.as_str(), Some(index))])
            .chain(words)
            .collect()
    }
}

/// `None` if it takes a shell: only `&&`, `cd` and a last `> FILE` are understood.
fn runs(project: &Project, command: &CustomCommand) -> Option<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for line in &command.lines {
        let mut directory = project.directory.clone();
        for part in crate::read::inside_cmd(line).split(" && ") {
            let (part, file) = match Shell::HOST.simple_command(part) {
                Some(_) => (part, None),
                None => part.rsplit_once(" > ").map(|(part, file)| (part, Some(file)))?,
            };
            let mut words = Shell::HOST.simple_command(part)?;
            let mut stdout = match file.map(|file| Shell::HOST.simple_command(file)) {
                Some(file) => Some(file.filter(|words| words.len() == 1)?.remove(0)),
                None => None,
            };
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [] | [":"] => continue,
                ["cd", .., to] => {
                    directory.push(to);
                    continue;
                }
                [_, "-E", verb, ..] if BOOKKEEPING.contains(verb) => continue,
                [_, "--internal", "exe", "--capture", file, "--", ..] => {
                    stdout = Some((*file).to_owned());
                    words.drain(..6);
                }
                _ => {}
            }
            if runs.last().is_some_and(|run| run.stdout.is_some()) || words.is_empty() {
                return None;
            }
            runs.push(Run { stdout: stdout.map(|file| directory.join(file)), directory: directory.clone(), words });
        }
    }
    Some(runs)
}
