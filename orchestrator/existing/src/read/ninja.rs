//! The steps of a build.ninja.

use camino::Utf8Path;
use opforge_linkage::Kind;
use opforge_ninja::{BuildFile, Statement};
use opforge_planner::diagnostic::{Fallible, usage};

use super::{Step, Steps, target_in};

/// How CMake names the rule for each kind of link.
const LINK_RULES: [(&str, Kind); 4] = [
    ("_STATIC_LIBRARY_LINKER__", Kind::Static),
    ("_SHARED_LIBRARY_LINKER__", Kind::Shared),
    ("_MODULE_LIBRARY_LINKER__", Kind::Module),
    ("_EXECUTABLE_LINKER__", Kind::Executable),
];

/// With the configuration that was chosen, if there are several.
pub(super) fn steps(
    directory: &Utf8Path,
    configurations: Option<&str>,
    profile: &str,
) -> Fallible<(Steps, Option<String>)> {
    let file = |name: &str| format!("build-{name}.ninja");
    let names = configurations.into_iter().flat_map(|list| list.split(';'));
    let mut names: Vec<&str> = names.filter(|name| directory.join(file(name)).is_file()).collect();
    names.sort_by_key(|name| !name.eq_ignore_ascii_case(profile));
    let Some(&first) = names.first() else { return Ok((read(directory, "build.ninja")?, None)) };
    // `release` is also the default, so it gives way to a configuration that has been built.
    let mut chosen = (read(directory, &file(first))?, first);
    if profile != "release" && !first.eq_ignore_ascii_case(profile) {
        let help = opforge_manifests::suggest(profile, names.iter().copied());
        return Err(usage(format!("{directory} has no configuration `{profile}`"), help));
    }
    for &name in names[1..].iter().filter(|_| profile == "release") {
        if !is_built(&chosen.0, chosen.1) {
            chosen = Some((read(directory, &file(name))?, name)).filter(|(it, _)| is_built(it, name)).unwrap_or(chosen);
        }
    }
    Ok((chosen.0, Some(chosen.1.to_owned())))
}

fn is_built(steps: &Steps, configuration: &str) -> bool {
    let outputs = steps.steps.iter().flat_map(|step| &step.outputs);
    outputs.filter(|path| path.iter().any(|directory| directory == configuration)).any(|path| path.is_file())
}

fn read(directory: &Utf8Path, name: &str) -> Fallible<Steps> {
    let file = BuildFile::load(directory.as_ref(), name.as_ref()).map_err(|error| {
        usage(format!("cannot read {}: {error}", directory.join(name)), "configure the build again".to_owned())
    })?;
    // With no log that can be read, the timestamps are all there is.
    let has_log = file.statements().any(|statement| statement.ran_this_command().is_some());
    let regenerates =
        |statement: &Statement<'_>| ["RERUN_CMAKE", "REGENERATE_BUILD"].contains(&statement.rule().as_str());
    let inputs = |statement: &Statement<'_>| [statement.explicit_inputs(), statement.implicit_inputs()].concat();
    let wanted = file.reached_by_default();
    let step = |statement: Statement<'_>| {
        let files = inputs(&statement).into_iter().filter(|input| {
            !file.producer(input).is_some_and(|producer| producer.is_phony()) || directory.join(input).is_file()
        });
        let (rule, response_file) = (statement.rule(), statement.binding("rspfile"));
        let kind = LINK_RULES.iter().find(|(part, _)| rule.contains(part)).map(|(_, kind)| *kind);
        let name = || {
            let owner =
                ["TARGET_SUPPORT_DIR", "OBJECT_DIR"].iter().find_map(|name| target_in(&statement.binding(name)));
            owner.or_else(|| Some(rule.split_once("__")?.1.rsplit_once('_')?.0.to_owned()))
        };
        Step {
            outputs: statement.outputs().iter().map(|path| directory.join(path)).collect(),
            inputs: files.chain(statement.headers().into_iter().flatten()).map(|path| directory.join(path)).collect(),
            lines: vec![statement.binding("command")],
            response_file: (!response_file.is_empty()).then(|| (response_file, statement.binding("rspfile_content"))),
            target: kind.and_then(|kind| Some((name()?, kind))),
            is_optional: !wanted[statement.index()],
            is_stale: has_log && statement.ran_this_command() != Some(true),
        }
    };
    let configured_from = file.statements().filter(regenerates).flat_map(|statement| inputs(&statement));
    Ok(Steps {
        steps: file
            .statements()
            .filter(|statement| !statement.is_phony() && !regenerates(statement))
            .map(step)
            .collect(),
        configured_from: configured_from.map(|path| directory.join(path)).collect(),
        configured: directory.join(name),
    })
}
