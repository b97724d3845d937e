//! Which libraries a crate links, and the lines that say so.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use opforge_base::{NodeId, reach};
use opforge_linkage::Kind;
use opforge_planner::diagnostic::{Fallible, usage};
use opforge_planner::outcome::Outcome;
use opforge_planner::workspace::Workspace;
use opforge_toolchains::{Abi, Language};

use super::loader::Loader;
use super::say;

pub(super) struct Libraries {
    pub shared: Vec<PathBuf>,
    /// The static libraries that no shared one absorbs.
    archives: Vec<PathBuf>,
    /// The nodes in those archives or below them. The crate must link what they need.
    absorbed: Vec<NodeId>,
}

impl Libraries {
    pub(super) fn of(workspace: &Workspace, outcome: &Outcome) -> Fallible<Self> {
        let (layout, needed) = (&workspace.layout, workspace.needed());
        let nodes = &layout.nodes;
        let of_kind = |kind: Kind| nodes.keys().filter(move |&node| nodes[node].kind == kind);
        let file = |node: NodeId| Some(outcome.artifact(&nodes[node].name)?.path().to_owned());
        let shared: IndexSet<PathBuf> = of_kind(Kind::Shared).filter_map(file).collect();

        let taken = layout.closure(of_kind(Kind::Shared).chain(of_kind(Kind::Module)).filter(|&node| needed[node]));
        let untaken = of_kind(Kind::Static).filter(|node| needed[*node] && !taken.contains(node));
        let absorbed = reach(untaken, |node| layout.deps(node).filter(|&node| !nodes[node].kind.is_linked()));
        let has_device_code = |node: NodeId| workspace.sources(node).any(|(_, language)| language.has_device_code());
        if let Some(&node) = absorbed.iter().find(|&&node| has_device_code(node)) {
            let message = format!("`{}` has device code, which rustc cannot link from an archive", nodes[node].name);
            return Err(usage(message, "make it a shared library, or a dependency of one".to_owned()));
        }
        let archives = absorbed.iter().copied().filter(|&node| nodes[node].kind == Kind::Static).filter_map(file);
        Ok(Self {
            shared: shared.into_iter().collect(),
            archives: archives.collect(),
            absorbed: absorbed.into_iter().collect(),
        })
    }
}

pub(super) fn print(workspace: &Workspace, libraries: &Libraries, loader: Option<&Loader>) {
    let (paths, target) = (&workspace.paths, workspace.target);
    let (lib, bin) = (paths.absolute(&paths.lib()), paths.absolute(&paths.bin()));
    // Cargo puts these on the loader's path for whatever it runs, in dependent packages too.
    for directory in [Some(&lib), target.is_windows().then_some(&bin)].into_iter().flatten() {
        say("rustc-link-search", &format!("native={directory}"));
    }
    // Whole, so that a member which only registers itself is in.
    for archive in libraries.archives.iter().chain(loader.map(|loader| &loader.archive)) {
        say("rustc-link-lib", &format!("static:+whole-archive={}", link_name(archive, target.abi)));
    }
    for library in loader.and_then(|loader| loader.shared.as_ref()).into_iter().chain(&libraries.shared) {
        let name = link_name(library, target.abi);
        if library.extension().is_some_and(|extension| extension != "so" && extension != "dll") {
            // It has a version.
            say("rustc-link-lib", &format!("dylib:+verbatim={}", library.file_name().unwrap_or_default().display()));
        } else if !target.is_windows() || paths.absolute(&paths.interface(&name)).exists() {
            // A DLL that exports nothing has no import library.
            say("rustc-link-lib", &format!("dylib={name}"));
        }
    }
    print_needs_of_archives(workspace, &libraries.absorbed);
    if !target.is_windows() && !libraries.shared.is_empty() {
        // `-Wl,` would split a path at its commas.
        for directory in [lib.as_str(), "$ORIGIN/../lib"] {
            say("rustc-link-arg", "-Xlinker");
            say("rustc-link-arg", &format!("-rpath={directory}"));
        }
    }

    // A package with `links` passes these to its dependents' scripts, as `DEP_NAME_ROOT` and so on.
    say("root", paths.build_dir().as_str());
    say("lib", lib.as_str());
    let needed = workspace.needed();
    let targets = workspace.project.targets.iter().zip(needed).filter(|(_, needed)| *needed);
    let include = targets.flat_map(|(target, _)| &target.settings.public_include).map(|path| paths.absolute(path));
    if let Ok(list) = std::env::join_paths(include.collect::<IndexSet<_>>()) {
        say("include", &list.to_string_lossy());
    }
}

/// Libraries and their directories reach the dependents of a crate, and other arguments only its own binaries.
fn print_needs_of_archives(workspace: &Workspace, absorbed: &[NodeId]) {
    let (project, abi) = (&workspace.project, workspace.target.abi);
    let own = absorbed.iter().flat_map(|node| {
        let found = workspace.imports.get(node).map(|import| &import.found);
        let files = found.into_iter().flat_map(|found| &found.files).map(|file| file.path.as_str());
        let flags = found.into_iter().flat_map(|found| &found.link_flags);
        files.chain(flags.chain(&project.targets[*node].settings.link_flags).map(String::as_str))
    });
    let mut flags = project.link_flags.iter().filter(|_| !absorbed.is_empty()).map(String::as_str).chain(own);
    let search =
        |directory: &str| say("rustc-link-search", &format!("native={}", workspace.paths.absolute(directory.into())));
    while let Some(flag) = flags.next() {
        let mut operand = |option: &str| match flag.strip_prefix(option)? {
            "" => flags.next(),
            joined => Some(joined),
        };
        let file = workspace.paths.absolute(flag.into());
        if let Some(directory) = operand("-L").or_else(|| operand("/LIBPATH:")) {
            search(directory);
        } else if let Some(name) = operand("-l").filter(|_| abi != Abi::Msvc) {
            say(
                "rustc-link-lib",
                &name.strip_prefix(':').map_or(name.into(), |file| format!("dylib:+verbatim={file}")),
            );
        } else if let (true, Some(directory), Some(name)) = (file.is_file(), file.parent(), file.file_name()) {
            search(directory.as_str());
            say("rustc-link-lib", &format!("dylib:+verbatim={name}"));
        } else if let Some(name) = flag.strip_suffix(".lib").filter(|name| !name.starts_with(['/', '-'])) {
            say("rustc-link-lib", name);
        } else {
            say("rustc-link-arg", flag);
        }
    }
    if abi != Abi::Msvc && absorbed.iter().any(|&node| workspace.has(node, Language::Cxx)) {
        // The variable is the cc crate's.
        say("rerun-if-env-changed", "CXXSTDLIB");
        let name = std::env::var("CXXSTDLIB").unwrap_or_else(|_| "stdc++".to_owned());
        for name in name.split_whitespace() {
            say("rustc-link-lib", name);
        }
    }
}

/// What follows `-l`. The members of a merged cycle share a file, so the name in the manifest will not do.
fn link_name(file: &Path, abi: Abi) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let has_prefix = abi != Abi::Msvc && file.extension().is_none_or(|extension| extension != "dll");
    stem.strip_prefix("lib").filter(|_| has_prefix).unwrap_or(&stem).to_owned()
}
