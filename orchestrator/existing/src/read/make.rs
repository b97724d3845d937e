//! The steps of CMake's Makefile generators, whose files use little of make: rules, plain variables and `include`.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_linkage::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Step, Steps, target_in};
use crate::{cmake, text_of};

/// How CMake announces each kind of link.
const ANNOUNCEMENTS: [(&str, Kind); 4] = [
    (" static library ", Kind::Static),
    (" shared library ", Kind::Shared),
    (" shared module ", Kind::Module),
    (" executable ", Kind::Executable),
];

pub(super) fn steps(directory: &Utf8Path) -> Option<Steps> {
    let summary = directory.join("CMakeFiles/Makefile.cmake");
    if !summary.is_file() {
        return None;
    }
    let commands = cmake::read_words(&summary);
    let list = |name: &str| {
        let lists = commands.iter().map(|(_, words)| words);
        let items = lists.filter(|words| words.first().is_some_and(|first| first == name));
        items.flat_map(|words| &words[1..]).map(|path| directory.join(path)).collect::<Vec<_>>()
    };
    let directories = list("CMAKE_DEPEND_INFO_FILES");
    let wanted = reached_by_default(directory);
    let steps = directories.iter().flat_map(|info| {
        let is_optional = !wanted.contains(&info.with_file_name("all"));
        rules(directory, &info.with_file_name("build.make")).into_iter().map(move |step| Step { is_optional, ..step })
    });
    Some(Steps { steps: steps.collect(), configured_from: list("CMAKE_MAKEFILE_DEPENDS"), configured: summary })
}

/// The goals that `all` leads to. A target's own is `all` in its directory.
fn reached_by_default(directory: &Utf8Path) -> FxHashSet<Utf8PathBuf> {
    let text = text_of(directory.join("CMakeFiles/Makefile2")).unwrap_or_default();
    let mut prerequisites = FxHashMap::<String, Vec<String>>::default();
    for (goals, inputs) in
        text.lines().filter(|line| !line.starts_with(['#', '\t'])).filter_map(|it| it.split_once(": "))
    {
        for goal in names(goals) {
            prerequisites.entry(goal).or_default().extend(names(inputs));
        }
    }
    let (mut reached, mut open) = (FxHashSet::default(), vec!["all".to_owned()]);
    while let Some(goal) = open.pop() {
        open.extend(prerequisites.remove(&goal).unwrap_or_default());
        reached.insert(directory.join(goal));
    }
    reached
}

fn rules(directory: &Utf8Path, makefile: &Utf8Path) -> Vec<Step> {
    let mut variables = FxHashMap::default();
    let mut rules = IndexMap::<String, Step>::new();
    let mut current = 0;
    let texts = [makefile.with_file_name("flags.make"), makefile.to_owned()].map(text_of);
    let text = texts.map(Option::unwrap_or_default).join("\n").replace("\r\n", "\n").replace("\\\n", " ");
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let first = line.split(' ').next().unwrap_or(line);
        if let Some(recipe) = line.strip_prefix('\t') {
            let recipe = expand(recipe.trim_start_matches('@'), &variables);
            if let Some((_, step)) = rules.get_index_mut(current) {
                step.lines.push(recipe.clone());
            }
        } else if let Some(value) = line[first.len()..].strip_prefix(" =") {
            variables.insert(first, expand(&value.trim().replace("\\#", "#"), &variables));
        } else if let Some((output, inputs)) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, ""))) {
            let paths = |text: &str| names(&expand(text, &variables)).map(|name| directory.join(name)).collect();
            let entry = rules.entry(output.to_owned());
            current = entry.index();
            let step = entry.or_insert_with(|| Step { outputs: paths(output), ..Step::default() });
            // CMake touches the last whenever it has gathered the depfiles, which is after the compiles.
            step.inputs.extend::<Vec<Utf8PathBuf>>(paths(inputs));
            step.inputs.retain(|input| input.file_name() != Some("compiler_depend.ts"));
        }
    }
    let steps = rules.into_values().filter(|step| !step.lines.is_empty());
    let named = steps.map(|step| {
        let announcement = step.lines.iter().find_map(|line| Some(line.split_once("\"Linking ")?.1));
        let kind = ANNOUNCEMENTS.iter().find(|(words, _)| announcement.is_some_and(|text| text.contains(words)));
        Step { target: target_in(makefile.as_str()).zip(kind.map(|(_, kind)| *kind)), ..step }
    });
    named.collect()
}

fn expand(text: &str, variables: &FxHashMap<&str, String>) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let reference = after.strip_prefix('(').and_then(|after| after.split_once(')'));
        let value = reference.map(|(name, after)| (variables.get(name).map_or("", String::as_str), after));
        let (value, after) = value.unwrap_or(("$", after.strip_prefix('$').unwrap_or(after)));
        result.extend([before, value]);
        rest = after;
    }
    result + rest
}

fn names(text: &str) -> impl Iterator<Item = String> {
    let mut is_escaped = false;
    let names = text.split(move |character| !std::mem::replace(&mut is_escaped, character == '\\') && character == ' ');
    names.filter(|name| !name.is_empty()).map(|name| name.replace("\\ ", " ").replace("\\#", "#"))
}
