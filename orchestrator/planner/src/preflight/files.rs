//! `name-collision` and `path-too-long`: outputs that the target's file system cannot hold.

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use opforge_base::Digest;
use opforge_linkage::{Code, Diagnostic, Kind, Node, Severity, list};
use opforge_toolchains::Language;

use crate::workspace::Workspace;

/// MAX_PATH counts the terminating NUL. link.exe keeps to it even where Windows does not.
pub const LONGEST_PATH: usize = 259;

fn outputs(workspace: &Workspace, node: &Node) -> impl Iterator<Item = Utf8PathBuf> {
    let interface = (node.kind == Kind::Shared).then(|| workspace.paths.interface(&node.name));
    workspace.paths.artifact(&node.name, node.kind).into_iter().chain(interface)
}

pub(super) fn collisions<'a>(workspace: &'a Workspace) -> Vec<Diagnostic> {
    let is_windows = workspace.target.is_windows();
    let nodes = workspace.layout.nodes.iter().filter(|node| outputs(workspace, node).next().is_some());
    let mut owners = IndexMap::<String, Vec<&Node>>::new();
    for node in nodes.clone() {
        // The files that serve a link are named after it, so those collide too.
        for path in outputs(workspace, node).chain([workspace.paths.side_file(&node.name, "")]) {
            owners
                .entry(if is_windows { path.as_str().to_lowercase() } else { path.into_string() })
                .or_default()
                .push(node);
        }
    }
    let mut groups: Vec<Vec<&Node>> = owners.into_values().filter(|nodes| nodes.len() > 1).collect();
    groups.dedup_by(|a, b| a.iter().map(|node| &node.name).eq(b.iter().map(|node| &node.name)));
    let error = |nodes: &[&Node], message: String, help: &str| {
        let diagnostic = Diagnostic::new(Code::NameCollision, Severity::Error, message, help);
        diagnostic.libraries(nodes.iter().map(|node| node.name.as_str())).at(nodes[nodes.len() - 1].place.clone())
    };
    let same = groups.iter().map(|nodes| {
        let why = if is_windows { ", since Windows ignores case" } else { "" };
        let message = format!("{} would be built into the same file{why}", list(nodes.iter().map(|node| &node.name)));
        error(nodes, message, "rename one; in a family, rename its source or add `{dir}` to `each`")
    });
    let base_name = |node: &'a Node| workspace.paths.base_name(&node.name);
    let reserved = nodes.filter(|node| is_windows && is_reserved(base_name(node))).map(|node| {
        let message = format!("Windows reserves the name `{}`, with any extension", base_name(node));
        error(&[node], message, "rename it; in a family, give `each` a prefix, such as \"op-{stem}\"")
    });
    same.chain(reserved).collect()
}

pub fn is_reserved(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port = port.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number));
    is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
}

pub(super) fn long_paths(workspace: &Workspace) -> Option<Diagnostic> {
    let paths = &workspace.paths;
    let length = |path: &Utf8PathBuf| path.as_str().encode_utf16().count();
    let nodes = workspace.layout.nodes.iter_enumerated().filter(|_| workspace.target.is_windows());
    let longest = nodes.filter_map(|(index, node)| {
        let sources = || workspace.sources(index).map(|(source, _)| source);
        let objects = workspace.sources(index).map(|(source, language)| {
            // The longest name of a file that the compiler keeps beside the object.
            let suffix = if language == Language::Cuda { ".compute_100a.cudafe1.stub.c" } else { ".host.d" };
            format!("{}{suffix}", paths.object(source.file_stem().unwrap_or(""), Digest::of(b""))).into()
        });
        // Only the objects tell whether a shared library will be split into a front and a body.
        let suffix = if node.kind == Kind::Shared { "-body.unused.lib" } else { ".unused.lib" };
        let side = (node.kind.is_linked() || node.kind == Kind::Static).then(|| paths.side_file(&node.name, suffix));
        let all = outputs(workspace, node).chain(side).chain(objects).chain(sources().map(Into::into));
        let path = all.map(|path| paths.absolute(&path)).max_by_key(length)?;
        (length(&path) > LONGEST_PATH).then_some((node, path))
    });
    let too_long: Vec<(&Node, Utf8PathBuf)> = longest.collect();
    let (node, path) = too_long.iter().max_by_key(|(_, path)| length(path))?;
    let names = too_long.iter().map(|(node, _)| node.name.as_str());
    let message = format!(
        "building {} takes a path of {} characters, and Windows tools allow {LONGEST_PATH}",
        list(names.clone()),
        length(path)
    );
    let excess = length(path) - LONGEST_PATH;
    let help = match path.starts_with(paths.build_dir()) {
        true => format!("choose a `--build-dir` that is at least {excess} characters shorter, or shorten the name"),
        false => {
            format!(
                "move the project to a directory that is at least {excess} characters shorter, or rename the source"
            )
        }
    };
    let diagnostic = Diagnostic::new(Code::PathTooLong, Severity::Error, message, help);
    Some(diagnostic.libraries(names).at(node.place.clone()).notes([format!("the path is {path}")]))
}
