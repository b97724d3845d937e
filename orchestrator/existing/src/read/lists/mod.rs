//! What only a project's own CMake files say: where its targets are declared, and what they get on Windows.
//!
//! The files are not run. A name with an unknown variable in it is taken as a pattern.

mod walk;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_linkage::Place;

use crate::cmake::{self, UNKNOWN, Variables};
use crate::fixes::{EXPORT, FRAGMENT, IMPORT};
use crate::project::Project;
use walk::{Seen, Walk};

const EXPORT_ALL: &str = "WINDOWS_EXPORT_ALL_SYMBOLS";
/// The generator expressions that pass their text on only on Windows, the first from `$<BOOL:${WIN32}>`.
const ON_WINDOWS: [&str; 4] =
    ["$<$<BOOL:1>:", "$<$<PLATFORM_ID:Windows>:", "$<$<CXX_COMPILER_ID:MSVC>:", "$<$<C_COMPILER_ID:MSVC>:"];

pub(super) fn describe_targets(project: &mut Project, cache: Variables) {
    // A build for Windows shows all of it in its commands.
    let is_hidden = !project.platform.is_windows();
    let by_default = is_hidden && cache.get("CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS").is_some_and(is_on);
    for target in &mut project.targets {
        target.place.file = "CMakeLists.txt".to_owned();
        target.windows.exports_all |= by_default;
    }
    let mut start = Walk::new(cache);
    start.set("PROJECT_NAME", &project.name);
    ["CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"].iter().for_each(|name| start.set(name, project.root.as_str()));
    let is_list = |path: &&Utf8PathBuf| path.file_name() == Some("CMakeLists.txt") || path.extension() == Some("cmake");
    let files: Vec<Utf8PathBuf> = project.configured_from.iter().filter(is_list).cloned().collect();
    let mut spelt = vec![0; project.targets.len()];
    for file in &files {
        let (mut walk, folder) = (start.clone(), file.parent().unwrap_or(file));
        ["CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_SOURCE_DIR"].iter().for_each(|name| walk.set(name, folder.as_str()));
        for command in cmake::read(file) {
            let [windows, linux] = walk.step(&command);
            let line = Line { file, command: &command.name, windows, linux };
            if line.command.ends_with("add_library") || line.command.ends_with("add_executable") {
                line.declare(project, &mut spelt, command.line);
            }
            if file.ends_with(FRAGMENT) {
                line.add_fixes(project, is_hidden);
            } else if is_hidden && line.windows.runs != Some(false) {
                line.add_exports(project);
                line.add_links_and_defines(project);
            }
        }
    }
}

struct Line<'a> {
    file: &'a Utf8Path,
    command: &'a str,
    windows: Seen,
    linux: Seen,
}

impl Line<'_> {
    /// The command that spells out the most of a target's name declares it.
    fn declare(&self, project: &mut Project, spelt: &mut [usize], line: u32) {
        let length = self.windows.words.first().map_or(0, |pattern| pattern.replace(UNKNOWN, "").len());
        for target in named(project, self.windows.words.iter().take(1)) {
            if length > spelt[target] {
                spelt[target] = length;
                project.targets[target].place = Place { file: project.shown(self.file).to_owned(), line: Some(line) };
            }
        }
    }

    fn add_fixes(&self, project: &mut Project, is_hidden: bool) {
        let [name, rest @ ..] = &self.windows.words[..] else { return };
        let Some(target) = project.targets.iter_mut().find(|target| target.name == *name) else { return };
        if self.command == IMPORT {
            target.windows.imports.extend(rest.first().cloned());
        } else if self.command == EXPORT && is_hidden {
            target.windows.definitions.push(self.file.with_file_name(format!("{name}.def")));
            target.windows.exports_all |= !rest.is_empty();
        }
    }

    /// The targets that it is about, and whether they surely are those.
    fn subjects(&self, project: &Project) -> (Vec<usize>, bool) {
        let words = &self.windows.words;
        let patterns = match self.command {
            "set" | "list" | "add_definitions" | "add_compile_definitions" => return (self.below(project), true),
            "set_target_properties" | "set_property" => {
                &words[..words.iter().position(|word| word.starts_with("PROPERT")).unwrap_or(0)]
            }
            _ => &words[..words.len().min(1)],
        };
        match named(project, patterns.iter()) {
            none if none.is_empty() && patterns.iter().any(|pattern| !is_spelt(pattern)) => {
                ((0..project.targets.len()).collect(), false)
            }
            targets => (targets, true),
        }
    }

    /// A directory's settings reach the targets below it, and those in an included file may reach any.
    fn below(&self, project: &Project) -> Vec<usize> {
        let folder = self.file.parent().and_then(|folder| folder.strip_prefix(&project.root).ok());
        let folder = folder.filter(|_| self.file.ends_with("CMakeLists.txt")).map(|it| project.directory.join(it));
        let is_below = |index: &usize| {
            let target = &project.targets[*index];
            let objects = target.compiles.iter().filter_map(|&compile| project.compiles[compile].object.as_ref());
            objects.chain([&target.file]).any(|path| folder.as_ref().is_none_or(|folder| path.starts_with(folder)))
        };
        (0..project.targets.len()).filter(is_below).collect()
    }

    fn add_exports(&self, project: &mut Project) {
        let words = &self.windows.words;
        let switch = words.iter().position(|word| word.trim_start_matches("CMAKE_") == EXPORT_ALL);
        let value = switch.and_then(|switch| words.get(switch + 1)).filter(|it| is_on(it) || it.contains(UNKNOWN));
        let names = words.iter().map(|word| word.trim_end_matches('>')).filter(|word| word.ends_with(".def"));
        let names: Vec<&str> = names.map(|word| word.rsplit_once(">:").map_or(word, |(_, name)| name)).collect();
        if value.is_none() && names.is_empty() {
            return;
        }
        let (targets, is_named) = self.subjects(project);
        for target in targets {
            let windows = &mut project.targets[target].windows;
            if let Some(value) = value {
                let is_sure = is_named && self.windows.runs.is_some() && is_on(value);
                *(if is_sure { &mut windows.exports_all } else { &mut windows.may_export_more }) = true;
            }
            for path in names.iter().map(|name| self.file.with_file_name("").join(name)) {
                match is_named && !["set", "list"].contains(&self.command) && path.is_file() {
                    true => windows.definitions.push(path),
                    false => windows.may_export_more = true,
                }
            }
        }
    }

    /// Those that Linux does not get, since the rest are in its commands.
    fn add_links_and_defines(&self, project: &mut Project) {
        let words = &self.windows.words;
        let values = match self.command {
            "add_definitions" | "add_compile_definitions" => 0,
            "target_link_libraries" | "target_compile_definitions" => 1,
            "set_property" | "set_target_properties" => {
                words.iter().position(|word| word == "COMPILE_DEFINITIONS").map_or(words.len(), |key| key + 1)
            }
            _ => return,
        };
        let mut scope = "PRIVATE";
        for word in words.iter().skip(values) {
            let guarded = ON_WINDOWS.iter().find_map(|start| word.strip_prefix(start)?.strip_suffix('>'));
            let is_on_linux = self.linux.runs != Some(false) && self.linux.words.contains(word) && guarded.is_none();
            let value = guarded.unwrap_or(word).to_owned();
            if ["PRIVATE", "PUBLIC", "INTERFACE"].contains(&word.as_str()) {
                scope = word;
            } else if !is_on_linux && !value.contains("$<") {
                let (targets, true) = self.subjects(project) else { return };
                self.add(project, &targets, scope, value);
            }
        }
    }

    fn add(&self, project: &mut Project, targets: &[usize], scope: &str, value: String) {
        let links = |user: usize| project.targets[user].links.iter().any(|link| targets.contains(&link.target));
        let users = (0..project.targets.len()).filter(|&user| scope != "PRIVATE" && links(user));
        let reached: Vec<usize> = targets.iter().copied().filter(|_| scope != "INTERFACE").chain(users).collect();
        let libraries = named(project, [&value].into_iter());
        let libraries: Vec<String> = libraries.into_iter().map(|it| project.targets[it].name.clone()).collect();
        for target in reached {
            if self.command == "target_link_libraries" {
                project.targets[target].windows.links.extend(libraries.clone());
            } else if !value.contains(UNKNOWN) {
                let define = value.strip_prefix("-D").or(value.strip_prefix("/D")).unwrap_or(&value);
                let compiles = project.targets[target].compiles.iter();
                compiles.for_each(|&compile| project.compiles[compile].windows_defines.push(define.to_owned()));
            }
        }
    }
}

/// The targets that match any of the patterns which say something.
fn named<'a>(project: &Project, patterns: impl Iterator<Item = &'a String> + Clone) -> Vec<usize> {
    let is_named = |name: &str| patterns.clone().any(|pattern| is_spelt(pattern) && matches(pattern, name));
    (0..project.targets.len()).filter(|&target| is_named(&project.targets[target].name)).collect()
}

fn is_spelt(pattern: &str) -> bool {
    pattern.chars().any(|character| character != UNKNOWN)
}

fn is_on(value: &str) -> bool {
    ["1", "on", "yes", "true", "y"].contains(&value.to_ascii_lowercase().as_str())
}

/// Each unknown part of `pattern` may stand for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(UNKNOWN) else { return pattern == name };
    let (middle, end) = rest.rsplit_once(UNKNOWN).unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inside
        .and_then(|inside| middle.split(UNKNOWN).try_fold(inside, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}
