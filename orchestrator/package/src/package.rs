//! The installed libraries as another build system needs to know them.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Kind, NodeId, reach};
use opforge_planner::diagnostic::Fallible;
use opforge_planner::outcome::Outcome;
use opforge_planner::workspace::Workspace;
use opforge_toolchains::{Abi, ArchiveRuntime, Options};

use crate::imports;

pub(crate) struct Package<'a> {
    pub name: &'a str,
    pub version: Option<&'a str>,
    pub is_msvc: bool,
    pub libraries: Vec<Library<'a>>,
    /// The imports that anything installed depends on, of which `libraries` has those that a user's build sees.
    pub imports: Vec<NodeId>,
}

/// Its paths are relative to the prefix.
pub(crate) struct Library<'a> {
    pub node: NodeId,
    pub name: &'a str,
    pub family: Option<&'a str>,
    pub kind: Kind,
    pub file: Option<Utf8PathBuf>,
    pub import_library: Option<Utf8PathBuf>,
    pub defines: &'a [String],
    pub flags: &'a [String],
    /// The minimum standards for its users: at most one for C and one for C++.
    pub standards: &'a [String],
    /// The directories whose headers are installed, relative to the manifest.
    pub headers: &'a [Utf8PathBuf],
    pub is_import: bool,
    /// Of an import: the directories of its headers if they are not installed, and its libraries, bundled or absolute.
    pub outside_include: Vec<Utf8PathBuf>,
    pub prebuilt: Vec<Utf8PathBuf>,
    /// What pkg-config knows it as, if it came from there and stays there.
    pub packages: &'a [String],
    /// The libraries whose headers come with its own.
    pub public: Vec<&'a str>,
    /// What a user must also link. A shared library brings its own.
    pub private: Vec<&'a str>,
    pub link_flags: Vec<String>,
    /// Empty unless it is an archive.
    pub runtime: ArchiveRuntime,
}

impl<'a> Package<'a> {
    pub(crate) fn new(workspace: &'a Workspace, outcome: &Outcome) -> Fallible<Self> {
        let (nodes, project, paths) = (&workspace.layout.nodes, &workspace.project, &workspace.paths);
        let needed = workspace.needed();
        let is_import = |node: NodeId| project.targets[node].kind == Kind::Import;
        let is_installed = |node: &NodeId| needed[*node] && !is_import(*node) && !project.not_installed.contains(node);
        let installed: Vec<NodeId> = nodes.keys().filter(is_installed).collect();
        let imports =
            workspace.layout.closure(installed.iter().copied()).into_iter().filter(|&node| is_import(node)).collect();
        let listed: Vec<NodeId> = installed.into_iter().filter(|&node| nodes[node].kind != Kind::Executable).collect();
        let imports_of = |node: NodeId| nodes[node].deps.iter().filter(|to| is_import(to.node));
        let with_headers = reach(listed.clone(), |node| imports_of(node).filter(|to| to.public).map(|to| to.node));
        let listed = reach(listed, |node| {
            imports_of(node).filter(move |to| to.public || !nodes[node].kind.is_linked()).map(|to| to.node)
        });
        let is_listed = |node: NodeId| listed.contains(&node);
        let relative = |path: &Utf8Path| path.strip_prefix(paths.build_dir()).ok().map(Utf8Path::to_owned);
        let toolchain = workspace.toolchain();
        let library = |node: NodeId| -> Fallible<Library<'a>> {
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
            let (import, is_external) =
                (workspace.imports.get(&node), is_import(node) && !imports::is_bundled(workspace, node));
            let include = if with_headers.contains(&node) { &settings.public_include[..] } else { &[] };
            let link_flags = import.iter().flat_map(|import| &import.found.link_flags).chain(&settings.link_flags);
            let archived =
                if own.kind == Kind::Static { workspace.layout.with_objects(node) } else { Default::default() };
            let mut compiles: Vec<(_, &Options)> = archived
                .into_iter()
                .flat_map(|node| workspace.compiles(node))
                .map(|(_, it, options)| (it, &**options))
                .collect();
            compiles.dedup_by_key(|(language, options)| (*language, std::ptr::from_ref(*options)));
            Ok(Library {
                node,
                standards: &settings.public_standards,
                runtime: toolchain.archive_runtime(&compiles)?,
                name: &own.name,
                family: own.family.as_deref(),
                kind: own.kind,
                file,
                import_library: import_library.and_then(|path| relative(&path)),
                defines: &settings.public_defines,
                flags: &settings.public_flags,
                headers: if is_external { &[] } else { include },
                is_import: is_import(node),
                outside_include: include
                    .iter()
                    .filter(|_| is_external)
                    .map(|directory| paths.absolute(directory))
                    .collect(),
                prebuilt: imports::linked(workspace, node),
                packages: import
                    .filter(|import| is_external && import.asked.root.is_none() && !import.asked.prefer_static)
                    .map_or(&[], |import| &import.asked.packages),
                public: deps(true).collect(),
                private: deps(false).filter(|_| !is_linked).collect(),
                link_flags: link_flags.filter(|_| !is_linked).map(|flag| with_absolute_path(workspace, flag)).collect(),
            })
        };
        let libraries = nodes.keys().filter(|&node| is_listed(node)).map(library).collect::<Fallible<_>>()?;
        let is_msvc = workspace.target.abi == Abi::Msvc;
        Ok(Self { name: &project.name, version: project.version.as_deref(), is_msvc, libraries, imports })
    }
}

/// A user's build runs in another directory, so a path that was relative to the manifest must be absolute.
fn with_absolute_path(workspace: &Workspace, flag: &str) -> String {
    let directory = if workspace.target.abi == Abi::Msvc { "/LIBPATH:" } else { "-L" };
    let (option, path) = flag.strip_prefix(directory).map_or(("", flag), |path| (directory, path));
    let absolute = workspace.paths.absolute(path.into());
    let text = if !path.is_empty() && absolute.exists() { format!("{option}{absolute}") } else { flag.to_owned() };
    // CMake takes anything that starts with a slash for a file.
    if text.starts_with('/') && !Utf8Path::new(&text).exists() { text.replacen('/', "-", 1) } else { text }
}
