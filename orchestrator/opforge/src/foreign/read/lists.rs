//! What only a project's own CMake files say: where its targets are declared, and what they get on Windows.
//!
//! The files are not run. A name with a variable in it is taken as a pattern, and a condition is judged by the cache.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_linkage::Place;

use crate::foreign::cmake::{self, Command, UNKNOWN, Variables, holds};
use crate::foreign::fixes::{EXPORT, FRAGMENT, IMPORT};
use crate::foreign::project::{Project, Target};
use opforge_toolchains::Abi;

const EXPORT_ALL: &str = "WINDOWS_EXPORT_ALL_SYMBOLS";

pub(super) fn describe_targets(project: &mut Project, mut variables: Variables) {
    variables.is_partial = true;
    // A build for Windows shows all of it in its commands.
    let is_hidden = project.platform.abi == Abi::Linux;
    let by_default = is_hidden && variables.get("CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS").is_some_and(is_on);
    for target in &mut project.targets {
        target.place.file = "CMakeLists.txt".to_owned();
        target.windows.exports_all |= by_default;
    }
    let platform = |is_windows: bool| {
        let mut variables = variables.clone();
        let flags = [("WIN32", is_windows), ("MSVC", is_windows), ("UNIX", !is_windows), ("LINUX", !is_windows)];
        for (name, value) in flags.into_iter().chain(["APPLE", "MINGW", "CYGWIN", "ANDROID"].map(|name| (name, false)))
        {
            variables.set(name, if value { "1" } else { "0" });
        }
        variables.set("CMAKE_SYSTEM_NAME", if is_windows { "Windows" } else { "Linux" });
        variables.set("CMAKE_CXX_COMPILER_ID", if is_windows { "MSVC" } else { "GNU" });
        variables
    };
    let mut platforms = [platform(true), platform(false)];
    let is_list = |path: &&Utf8PathBuf| path.file_name() == Some("CMakeLists.txt") || path.extension() == Some("cmake");
    let files: Vec<Utf8PathBuf> = project.configured_from.iter().filter(is_list).cloned().collect();
    let mut specificity = vec![0; project.targets.len()];
    for file in files.iter().filter(|file| super::target_in(file.as_str()).is_none()) {
        let folder = file.parent().unwrap_or(file);
        platforms[0].set("CMAKE_CURRENT_LIST_DIR", folder.as_str());
        platforms[0].set("CMAKE_CURRENT_SOURCE_DIR", folder.as_str());
        platforms[0].set("CMAKE_SOURCE_DIR", project.root.as_str());
        platforms[0].set("PROJECT_SOURCE_DIR", project.root.as_str());
        let mut blocks = Blocks::default();
        for command in cmake::read(file) {
            blocks.follow(&command, &platforms);
            let words = platforms[0].words(&command.arguments);
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            if command.name.ends_with("add_library") || command.name.ends_with("add_executable") {
                let place = Place { file: project.shown(file).to_owned(), line: Some(command.line) };
                declare(&mut project.targets, &mut specificity, words.first().unwrap_or(&""), place);
            }
            let counts = if file.ends_with(FRAGMENT) {
                command.name == IMPORT || is_hidden && command.name == EXPORT
            } else {
                is_hidden
            };
            if counts && blocks.runs(0) != Some(false) {
                apply(project, file, &command.name, &words, &blocks);
            }
        }
    }
}

/// The `if` blocks around a command: for Windows and for Linux, whether this branch runs and whether an earlier did.
#[derive(Default)]
struct Blocks(Vec<[(Option<bool>, Option<bool>); 2]>);

impl Blocks {
    fn follow(&mut self, command: &Command, platforms: &[Variables; 2]) {
        match command.name.as_str() {
            "if" => self.0.push([(Some(false), Some(false)); 2]),
            "endif" => return self.0.truncate(self.0.len().saturating_sub(1)),
            "elseif" | "else" => {}
            _ => return,
        }
        for ((runs, earlier), variables) in self.0.last_mut().into_iter().flatten().zip(platforms) {
            *earlier = all([earlier.map(|it| !it), runs.map(|it| !it)]).map(|neither| !neither);
            let own = if command.name == "else" { Some(true) } else { holds(&command.arguments, variables) };
            *runs = all([earlier.map(|it| !it), own]);
        }
    }

    fn runs(&self, platform: usize) -> Option<bool> {
        all(self.0.iter().map(|block| block[platform].0))
    }
}

fn all(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    answers
        .into_iter()
        .fold(Some(true), |a, b| if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) })
}

/// The command that spells out the most of a target's name declares it.
fn declare(targets: &mut [Target], specificity: &mut [usize], pattern: &str, place: Place) {
    let spelt = pattern.replace(UNKNOWN, "").len();
    for (target, best) in
        targets.iter_mut().zip(specificity).filter(|(it, best)| spelt > **best && matches(pattern, &it.name))
    {
        (target.place, *best) = (place.clone(), spelt);
    }
}

fn apply(project: &mut Project, file: &Utf8Path, command: &str, words: &[&str], blocks: &Blocks) {
    let (folder, is_sure) = (file.parent().unwrap_or(file), blocks.runs(0) == Some(true));
    let names: Vec<String> = project.targets.iter().map(|target| target.name.clone()).collect();
    // A directory's variable reaches the targets below it; one in an included file may reach any.
    let below = folder.strip_prefix(&project.root).ok().filter(|_| file.ends_with("CMakeLists.txt"));
    let below = below.map_or(Utf8PathBuf::new(), |below| project.directory.join(below));
    let switch = words.iter().position(|word| word.trim_start_matches("CMAKE_") == EXPORT_ALL);
    let value = switch.and_then(|switch| words.get(switch + 1)).filter(|value| is_on(value) || value.contains(UNKNOWN));
    let definitions: Vec<&&str> = words.iter().filter(|word| word.trim_end_matches('>').ends_with(".def")).collect();
    for (target, compiles) in project.targets.iter_mut().map(|target| (target, &project.compiles)) {
        let named = match command {
            "set_target_properties" | "set_property" => &words[..switch.unwrap_or(words.len().min(2))],
            _ => &words[..words.len().min(1)],
        };
        let pattern = named.iter().find(|pattern| matches(pattern, &target.name));
        let is_named = pattern.is_some_and(|pattern| pattern.chars().any(|character| character != UNKNOWN));
        let windows = &mut target.windows;
        let objects = target.compiles.iter().filter_map(|&compile| compiles[compile].object.as_ref());
        let is_below = || objects.clone().chain([&target.file]).any(|path| path.starts_with(&below));
        if let Some(value) = value.filter(|_| pattern.is_some() || command == "set" && is_below()) {
            let is_certain = is_sure && is_on(value) && (is_named || command == "set");
            *(if is_certain { &mut windows.exports_all } else { &mut windows.may_export_more }) = true;
        }
        for definition in
            definitions.iter().filter(|_| pattern.is_some() || ["set", "list"].contains(&command) && is_below())
        {
            match Some(folder.join(definition.rsplit(':').next().unwrap_or(definition))).filter(|path| path.is_file()) {
                Some(path) if is_named => windows.definitions.push(path),
                _ => windows.may_export_more = true,
            }
        }
        let others = words.iter().skip(1).filter(|pattern| pattern.chars().any(|character| character != UNKNOWN));
        let others = others.flat_map(|pattern| names.iter().filter(|name| matches(pattern, name))).cloned();
        match command {
            _ if !is_named => {}
            IMPORT => windows.imports.extend(others.take(1)),
            EXPORT => {
                windows.definitions.push(folder.join(format!("{}.def", target.name)));
                windows.exports_all |= words.get(1) == Some(&"ALL");
            }
            "target_link_libraries" if blocks.runs(1) == Some(false) => windows.links.extend(others),
            _ => {}
        }
    }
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
