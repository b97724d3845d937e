//! How a draft spells a path. Nothing may lead into the old build directory: a file from there is made by a generator,
//! or else was written by configuring, and is copied.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::group;

use super::Drafter;
use super::generators::producer;

/// The variable that names the directory of the copies.
pub(super) const CONFIGURED: &str = "configured";

impl Drafter<'_> {
    /// Its path in the build directory, unless it is among the sources.
    pub(super) fn in_build<'p>(&self, path: &'p Utf8Path) -> Option<&'p Utf8Path> {
        let (root, directory) = (&self.project.root, &self.project.directory);
        path.strip_prefix(directory).ok().filter(|_| !(root.starts_with(directory) && path.starts_with(root)))
    }

    /// Relative if it belongs to the project, so that the two can move together.
    pub(super) fn path(&self, path: &Utf8Path) -> String {
        if let Some(name) = producer(self.project, path).and_then(|index| self.generators.get(&index)) {
            return self.below(name, path);
        }
        if self.in_build(path).is_some() {
            if path.is_file() {
                self.copied.borrow_mut().insert(path.to_owned());
            }
            return self.below(CONFIGURED, path);
        }
        let may_climb_to = |up: &&Utf8Path| *up == self.destination || self.project.owns(up.as_ref());
        let mut ups = self.destination.ancestors().take_while(may_climb_to).enumerate();
        let relative = ups.find_map(|(ups, base)| Some("../".repeat(ups) + path.strip_prefix(base).ok()?.as_str()));
        match relative.unwrap_or_else(|| path.to_string()) {
            text if text.is_empty() => ".".to_owned(),
            text if cfg!(windows) => text.replace('\\', "/"),
            text => text,
        }
    }

    /// A path of the build directory, in the directory that a variable names.
    pub(super) fn below(&self, variable: &str, path: &Utf8Path) -> String {
        let inside = path.strip_prefix(&self.project.directory).unwrap_or(path);
        inside.iter().fold(format!("{{{{{variable}}}}}"), |text, part| text + "/" + part)
    }

    /// A flag, a define or an argument, with variables for the project's directories. It may be one of a `generator`.
    pub(super) fn text(&self, word: &str, generator: Option<usize>) -> String {
        let (project, mut text, mut rest) = (self.project, String::new(), word);
        let start =
            |rest: &str| [&project.root, &project.directory].iter().filter_map(|it| rest.find(it.as_str())).min();
        while let Some(at) = start(rest) {
            let top =
                if rest[at..].starts_with(project.directory.as_str()) { &project.directory } else { &project.root };
            let after = at + top.as_str().len();
            let end = rest[after..].find(['"', '\'', ',', ';', ':', ' ']).map_or(rest.len(), |length| after + length);
            let path = Utf8Path::new(&rest[at..end]);
            let made_by = producer(project, path).filter(|index| self.generators.contains_key(index));
            let spelling = match (made_by, generator) {
                (Some(index), _) if Some(index) != generator => self.path(path),
                (Some(_), _) => self.below("out", path),
                (None, Some(_)) if self.in_build(path).is_some() && !path.is_file() => self.below("out", path),
                _ if self.in_build(path).is_some() && (!path.is_file() || self.is_built(path)) => {
                    self.below("build", path)
                }
                _ => match self.path(path) {
                    absolute if Utf8Path::new(&absolute).is_absolute() => absolute,
                    here if here == "." => "{{root}}".to_owned(),
                    relative => format!("{{{{root}}}}/{relative}"),
                },
            };
            text.extend([&rest[..at], spelling.trim_end_matches('/')]);
            text.extend(rest[..end].ends_with('/').then_some('/'));
            rest = &rest[end..];
        }
        text + rest
    }

    fn is_built(&self, file: &Utf8Path) -> bool {
        self.project.generated.contains(file) || self.project.targets.iter().any(|target| target.file == file)
    }

    /// As a glob that matches it alone.
    pub(super) fn pattern(&self, path: &Utf8Path) -> String {
        let text = self.path(path);
        let (variable, rest) = text.split_at(text.find("}}").filter(|_| text.starts_with("{{")).unwrap_or(0));
        let escape =
            |character: char| if "*?[{".contains(character) { format!("[{character}]") } else { character.into() };
        variable.to_owned() + &rest.chars().map(escape).collect::<String>()
    }

    /// Globs where they take several sources and no other file.
    pub(super) fn patterns<'p>(&self, sources: impl Iterator<Item = &'p Utf8PathBuf>) -> Vec<String> {
        let groups = group(sources.map(|source| ((source.parent(), source.extension()), source)));
        let mut patterns = Vec::new();
        for ((directory, extension), sources) in groups {
            let present = directory.iter().flat_map(|directory| directory.read_dir_utf8()).flatten().flatten();
            let present: BTreeSet<_> =
                present.map(|it| it.into_path()).filter(|it| it.extension() == extension).collect();
            let is_whole = sources.len() > 1 && present.iter().eq(sources.iter().copied().collect::<BTreeSet<_>>());
            match directory.zip(extension).filter(|(it, _)| is_whole && !it.starts_with(&self.project.directory)) {
                Some((directory, extension)) => {
                    patterns
                        .push(format!("{}/*.{extension}", self.pattern(directory)).trim_start_matches("./").to_owned());
                }
                None => patterns.extend(sources.into_iter().map(|source| self.pattern(source))),
            }
        }
        patterns
    }
}
