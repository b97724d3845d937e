//! The installed libraries as another build system needs to know them.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_linkage::Kind;
use opforge_toolchains::Abi;

use crate::outcome::Outcome;
use crate::workspace::Workspace;

pub(super) struct Package<'a> {
    pub name: &'a str,
    pub version: Option<&'a str>,
    pub libraries: Vec<Library<'a>>,
}

/// Its paths are relative to the prefix.
pub(super) struct Library<'a> {
    pub node: usize,
    pub name: &'a str,
    pub family: Option<&'a str>,
    pub kind: Kind,
    pub file: Option<Utf8PathBuf>,
    pub import_library: Option<Utf8PathBuf>,
    pub defines: &'a [String],
    /// The libraries whose headers come with its own.
    pub public: Vec<&'a str>,
    /// What a user must also link. A shared library brings its own.
    pub private: Vec<&'a str>,
    pub link_flags: Vec<String>,
}

impl<'a> Package<'a> {
    pub(super) fn new(workspace: &'a Workspace, outcome: &Outcome) -> Self {
        let (nodes, project, paths) = (&workspace.layout.nodes, &workspace.project, &workspace.paths);
        let needed = workspace.needed();
        let is_listed = |node: usize| {
            needed[node] && nodes[node].kind != Kind::Executable && !project.not_installed.contains(&node)
        };
        let relative = |path: &Utf8Path| path.strip_prefix(paths.build_dir()).ok().map(Utf8Path::to_owned);
        let library = |node: usize| {
            let (own, settings) = (&nodes[node], &project.targets[node].settings);
            let file = outcome.artifact(&own.name).and_then(|artifact| relative(Utf8Path::from_path(artifact.path())?));
            // The members of a merged cycle share the import library of its file.
            let import_library =
                file.as_ref().and_then(|file| file.file_stem()).map(|stem| paths.absolute(&paths.interface(stem)));
            let import_library = import_library
                .filter(|path| own.kind == Kind::Shared && workspace.target.is_windows() && path.exists());
            let deps = |public: bool| {
                let deps =
                    own.deps.iter().filter(move |dependency| dependency.public == public && is_listed(dependency.node));
                deps.filter(|dependency| nodes[dependency.node].kind != Kind::Module)
                    .map(|dependency| nodes[dependency.node].name.as_str())
            };
            let is_linked = own.kind.is_linked();
            Library {
                node,
                name: &own.name,
                family: own.family.as_deref(),
                kind: own.kind,
                file,
                import_library: import_library.and_then(|path| relative(&path)),
                defines: &settings.public_defines,
                public: deps(true).collect(),
                private: deps(false).filter(|_| !is_linked).collect(),
                link_flags: settings
                    .link_flags
                    .iter()
                    .filter(|_| !is_linked)
                    .map(|flag| anchored(workspace, flag))
                    .collect(),
            }
        };
        let libraries = (0..nodes.len()).filter(|&node| is_listed(node)).map(library).collect();
        Self { name: &project.name, version: project.version.as_deref(), libraries }
    }
}

/// A user's build runs in another folder, so a path that was relative to the manifest must be absolute.
fn anchored(workspace: &Workspace, flag: &str) -> String {
    let folder = if workspace.target.abi == Abi::Msvc { "/LIBPATH:" } else { "-L" };
    let (option, path) = flag.strip_prefix(folder).map_or(("", flag), |path| (folder, path));
    let absolute = workspace.paths.absolute(path.into());
    let text = if !path.is_empty() && absolute.exists() { format!("{option}{absolute}") } else { flag.to_owned() };
    // CMake takes anything that starts with a slash for a file.
    if text.starts_with('/') && !Utf8Path::new(&text).exists() { text.replacen('/', "-", 1) } else { text }
}
