//! The little that is taken from the text of a project's CMake files. They are not evaluated, so a name with a variable
//! in it is a pattern.

use camino::Utf8PathBuf;
use opforge_linkage::Place;

use crate::cmake::{self, Command, UNKNOWN, Variables};
use crate::project::{FRAGMENT, Project};

/// A condition or an argument with one of these in it may differ between Linux and Windows.
const PLATFORM_WORDS: [&str; 8] = ["WIN32", "MSVC", "MINGW", "UNIX", "LINUX", "Windows", "SYSTEM_NAME", "COMPILER_ID"];

/// Each file's commands, with their words.
fn commands(project: &Project) -> Vec<(Utf8PathBuf, Command, Vec<String>)> {
    let mut variables = Variables::default();
    variables.is_partial = true;
    variables.set("PROJECT_NAME", &project.name);
    let is_list = |path: &&Utf8PathBuf| path.ends_with("CMakeLists.txt") || path.extension() == Some("cmake");
    let mut found = Vec::new();
    for file in project.configured_from.iter().filter(is_list) {
        for command in cmake::read(file) {
            let words = variables.words(&command.arguments);
            found.push((file.clone(), command, words));
        }
    }
    found
}

/// The command that spells out the most of a target's name declares it.
pub(super) fn place_targets(project: &mut Project) {
    let mut best = vec![(0, Place { file: "CMakeLists.txt".to_owned(), line: None }); project.targets.len()];
    for (file, command, words) in commands(project) {
        let declares = command.name.ends_with("add_library") || command.name.ends_with("add_executable");
        let Some(pattern) = words.first().filter(|_| declares) else { continue };
        let length = pattern.replace(UNKNOWN, "").len();
        for (target, best) in project.targets.iter().zip(&mut best) {
            if length > best.0 && matches(pattern, &target.name) {
                *best = (length, Place { file: project.shown(&file).to_owned(), line: Some(command.line) });
            }
        }
    }
    for (target, (_, place)) in project.targets.iter_mut().zip(best) {
        target.place = place;
    }
}

/// What a debug build may have added to the names of its libraries.
pub(crate) fn debug_postfixes(project: &Project) -> Vec<String> {
    let cache = cmake::Cache::read(&project.directory).unwrap_or_default();
    let build_type = cache.get("CMAKE_BUILD_TYPE");
    if !project.configuration.as_deref().or(build_type).is_some_and(|name| name.eq_ignore_ascii_case("debug")) {
        return Vec::new();
    }
    let is_postfix = |name: &str| name.ends_with("DEBUG_POSTFIX");
    let mut found: Vec<String> =
        cache.entries().filter(|it| is_postfix(it.name)).map(|it| it.value.to_owned()).collect();
    for (_, _, words) in commands(project) {
        found.extend(words.windows(2).filter(|pair| is_postfix(&pair[0])).map(|pair| pair[1].clone()));
    }
    found.retain(|postfix| !postfix.is_empty());
    found
}

/// For a project that CMake could not configure for Windows: marks the targets that may export or link more there.
pub(crate) fn mark_platform_dependent_targets(project: &mut Project) {
    let names_platform = |words: &[String]| words.iter().any(|word| PLATFORM_WORDS.iter().any(|it| word.contains(it)));
    let cache = cmake::Cache::read(&project.directory).unwrap_or_default();
    let is_told = cache.get("CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS").is_some();
    for target in &mut project.targets {
        target.windows.may_export_more |= is_told;
    }
    // For each `if` around the command, whether it asks about the platform.
    let mut blocks: Vec<bool> = Vec::new();
    for (file, command, words) in commands(project) {
        match command.name.as_str() {
            "if" => blocks.push(names_platform(&words)),
            "elseif" => {
                let earlier = blocks.pop().unwrap_or(false);
                blocks.push(earlier || names_platform(&words));
            }
            "endif" => _ = blocks.pop(),
            _ => {}
        }
        let is_fix = file.ends_with(FRAGMENT) && command.name.starts_with("opforge_");
        let exports = |word: &String| word.contains("WINDOWS_EXPORT_ALL_SYMBOLS") || word.contains(".def");
        let may_export = is_fix || words.iter().any(exports);
        let may_link =
            is_fix || command.name == "target_link_libraries" && (blocks.contains(&true) || names_platform(&words));
        // `set` and its like may reach any target.
        let subject = match (command.name.as_str(), &words[..]) {
            ("set_property", [_, name, next, ..]) | ("set_target_properties", [name, next, ..])
                if next.starts_with("PROPERT") =>
            {
                Some(name)
            }
            (command, [name, ..]) if command.starts_with("target_") || command == "add_library" || is_fix => Some(name),
            _ => None,
        };
        for target in &mut project.targets {
            if subject.is_none_or(|pattern| matches(pattern, &target.name)) {
                target.windows.may_export_more |= may_export;
                target.windows.may_link_more |= may_link;
            }
        }
    }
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
