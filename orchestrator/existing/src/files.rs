//! `name-collision`, `path-too-long` and `export-limit`: what Windows cannot hold of an existing build.

use opforge_base::group;
use opforge_linkage::{Code, Diagnostic, Kind, MOST_EXPORTS, Severity, list};
use opforge_planner::preflight::{LONGEST_PATH, is_reserved};
use rustc_hash::FxHashSet;

use crate::evidence::Evidence;
use crate::project::Target;
use crate::read::stem;

pub(crate) fn find(evidence: &Evidence<'_>) -> Vec<Diagnostic> {
    if !evidence.target.is_windows() {
        return Vec::new();
    }
    let too_many = evidence.project.targets.iter().filter_map(|target| too_many_exports(evidence, target));
    collisions(evidence).into_iter().chain(long_paths(evidence)).chain(too_many).collect()
}

fn about(targets: &[&Target], code: Code, message: String, help: &str) -> Diagnostic {
    let diagnostic = Diagnostic::new(code, Severity::Error, message, help).at(targets[0].place.clone());
    diagnostic.libraries(targets.iter().map(|target| target.name.as_str()))
}

fn collisions(evidence: &Evidence<'_>) -> Vec<Diagnostic> {
    let targets = evidence.project.targets.iter().filter(|target| target.kind != Kind::Object);
    let owners = group(targets.clone().map(|target| (target.file.as_str().to_lowercase(), target)));
    let same = owners.into_values().filter(|targets| targets.len() > 1).map(|targets| {
        let names = list(targets.iter().map(|target| &target.name));
        let message = format!("{names} would be built into the same file, since Windows ignores case");
        about(&targets, Code::NameCollision, message, "rename one")
    });
    let reserved = targets.filter(|target| is_reserved(stem(&target.file))).map(|target| {
        let message = format!("Windows reserves the name `{}`, with any extension", stem(&target.file));
        about(&[target], Code::NameCollision, message, "rename it").guess_unless(!evidence.is_crossed())
    });
    same.chain(reserved).collect()
}

fn long_paths(evidence: &Evidence<'_>) -> Option<Diagnostic> {
    let project = evidence.project;
    let length = |path: &camino::Utf8Path| path.as_str().encode_utf16().count();
    let longest = project.targets.iter().filter_map(|target| {
        let objects = target.compiles.iter().filter_map(|&compile| project.compiles[compile].object.as_ref());
        Some((target, objects.chain([&target.file]).max_by_key(|path| length(path))?))
    });
    let mut too_long: Vec<_> = longest.filter(|(_, path)| length(path) > LONGEST_PATH).collect();
    too_long.sort_by_key(|(_, path)| std::cmp::Reverse(length(path)));
    let (path, targets) = (too_long.first()?.1, too_long.iter().map(|(target, _)| *target).collect::<Vec<_>>());
    let (names, length) = (list(targets.iter().map(|target| &target.name)), length(path));
    let message =
        format!("building {names} takes a path of {length} characters, and Windows tools allow {LONGEST_PATH}");
    let help = format!("shorten the build directory or the target's name by {} characters", length - LONGEST_PATH);
    // On another machine the build directory has another name.
    Some(
        about(&targets, Code::PathTooLong, message, &help)
            .notes([format!("the path is {path}")])
            .guess_unless(cfg!(windows)),
    )
}

/// CMake exports every copy of an inline function too.
fn too_many_exports(evidence: &Evidence<'_>, target: &Target) -> Option<Diagnostic> {
    let objects = target.compiles.iter().filter_map(|&compile| evidence.objects[compile].symbols());
    let definitions = objects.filter(|_| target.kind == Kind::Shared).flat_map(|object| &object.definitions);
    let exported = definitions.filter(|definition| definition.marked || target.windows.exports_all);
    let count = exported.map(|definition| &definition.name).collect::<FxHashSet<_>>().len();
    let message = format!("`{}` would export about {count} symbols, and a DLL can export 65,535", target.name);
    let help = "export only what is used: `--write-fixes` writes that list, in place of `WINDOWS_EXPORT_ALL_SYMBOLS`";
    let is_exact = !evidence.is_crossed() && !target.windows.exports_all;
    (count > MOST_EXPORTS).then(|| about(&[target], Code::ExportLimit, message, help).guess_unless(is_exact))
}
