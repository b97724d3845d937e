//! Python's extension modules, and the wheel that holds them.

use camino::Utf8PathBuf;
use opforge_base::{NodeId, Set};
use opforge_manifests::{Kind, Project, Spanned};
use opforge_toolchains::{self as toolchains, Python};

/// A library of kind `python`.
#[derive(Clone, Debug)]
pub struct Extension {
    pub node: NodeId,
    /// Without its package.
    pub name: String,
    pub package: Option<Spanned<String>>,
    /// The minor version of the stable ABI that it is built for.
    pub stable_abi: Option<u32>,
    /// `None` if none was found, which stops a build and not a check.
    pub python: Option<Python>,
    /// It, and all that it depends on.
    pub(crate) loads: Set<NodeId>,
}

/// The layout of a wheel. Its paths are relative to site-packages.
#[derive(Clone, Debug)]
pub struct Wheel {
    /// The directory of all but the extension modules.
    pub libraries: Utf8PathBuf,
}

impl Extension {
    pub fn full_name(&self) -> String {
        match &self.package {
            Some(package) => format!("{}.{}", package.value, self.name),
            None => self.name.clone(),
        }
    }

    /// Relative to site-packages.
    pub fn directory(&self) -> Utf8PathBuf {
        self.package.as_ref().map_or(String::new(), |package| package.value.replace('.', "/")).into()
    }

    pub(crate) fn file_name(&self, target: toolchains::Target) -> Option<String> {
        let suffix = self.python.as_ref()?.module_suffix(target, self.stable_abi.is_some());
        Some(format!("{}{suffix}", self.name))
    }

    /// Each shared library that it may load, with a base name that has its outermost package in it. A process loads
    /// one library of each name, so another package's `op-add` would otherwise stand in for this one's.
    pub(crate) fn library_names(&self, project: &Project) -> Vec<(String, String)> {
        let full_name = self.full_name();
        let top = full_name.split('.').next().unwrap_or(&full_name);
        let mut names = Vec::new();
        for own in self.loads.iter().map(|&node| &project.targets[node]).filter(|own| own.settings.soversion.is_none())
        {
            // The planner may add a library with such an ending.
            let endings: &[&str] = match own.kind {
                Kind::Shared => &["", "-body"],
                Kind::Module => &["-body"],
                Kind::Static | Kind::Object => &["-shared"],
                _ => &[],
            };
            for name in endings.iter().map(|ending| format!("{}{ending}", own.name)) {
                names.push((name.clone(), format!("{name}-{top}")));
            }
        }
        names
    }
}
