//! Where a wheel keeps each binary, and so the run paths that it is linked with.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_base::NodeId;
use opforge_manifests::{Kind, Problem, Project};

use super::has_torch;
use crate::request::WheelRequest;
use crate::workspace::{Extension, Wheel, Workspace};

impl WheelRequest {
    /// Fails if a package's directory is not there.
    pub(crate) fn check(&self, extensions: &[Extension]) -> Result<(), Problem> {
        for package in extensions.iter().filter_map(|extension| extension.package.as_ref()) {
            let mut parts = package.value.split('.');
            let top = parts.next().unwrap_or("");
            let (message, help) = match self.packages.iter().find(|directory| directory.file_name() == Some(top)) {
                Some(directory) => {
                    let directory = parts.fold(directory.clone(), |directory, part| directory.join(part));
                    if directory.is_dir() {
                        continue;
                    }
                    let message = format!("there is no directory {directory} for the package `{}`", package.value);
                    (message, "create it, with an __init__.py, or correct `package`".to_owned())
                }
                None => {
                    let directories: Vec<&str> = self.packages.iter().map(|directory| directory.as_str()).collect();
                    let message = format!(
                        "the package `{top}` is not in the wheel, whose directory is {}",
                        directories.join(", ")
                    );
                    let help = "correct `package`, or name its directory in pyproject.toml: `tool.opforge.packages";
                    (message, format!("{help} = [\"{top}\"]`"))
                }
            };
            return Err(Problem::at(&package.span, message).help(help));
        }

        // A project may be one extension module and nothing else.
        let is_module =
            |directory: &Utf8Path| extensions.iter().any(|it| Some(&*it.full_name()) == directory.file_name());
        match self.packages.iter().find(|directory| !directory.is_dir() && !is_module(directory)) {
            None => Ok(()),
            Some(directory) => Err(Problem::new(format!("there is no package directory {directory}")).help(
                "create it, with an __init__.py, at the root or under src; or name the directory in pyproject.toml: \
                     `tool.opforge.packages = [\"DIRECTORY\"]`",
            )),
        }
    }

    /// The targets to build. A wheel takes no executable, so its author's tests and their imports stay out of an install.
    pub(crate) fn targets(project: &Project) -> Vec<NodeId> {
        let is_shipped = |node: &NodeId| {
            matches!(project.targets[*node].kind, Kind::Shared | Kind::Module) && !project.not_installed.contains(node)
        };
        project.targets.keys().filter(is_shipped).collect()
    }

    pub(crate) fn layout(&self, extensions: &[Extension]) -> Option<Wheel> {
        if self.is_editable {
            return None;
        }
        let package =
            self.packages.iter().find(|directory| directory.is_dir()).and_then(|directory| directory.file_name());
        let libraries = match (extensions.iter().find(|extension| extension.package.is_some()), package) {
            (Some(extension), _) => extension.directory(),
            (None, Some(package)) => package.into(),
            (None, None) => format!("{}.libs", extensions.first().map_or("native", |it| &it.name)).into(),
        };
        Some(Wheel { libraries })
    }
}

impl Wheel {
    /// Of the binary `name`.
    pub fn directory_of(&self, workspace: &Workspace, name: &str) -> Utf8PathBuf {
        workspace.extension(name).map_or_else(|| self.libraries.clone(), Extension::directory)
    }

    /// For the binary `name`, which links libraries from the directories `outside`. None names a place on this machine.
    pub(crate) fn run_paths<'a>(
        &self,
        workspace: &Workspace,
        name: &str,
        outside: impl Iterator<Item = &'a Utf8PathBuf>,
    ) -> Vec<String> {
        let mut directories = IndexSet::from([self.libraries.clone()]);
        directories.extend(has_torch(&workspace.imports).then(|| "torch/lib".into()));
        let mut needs_environment = false;
        for directory in outside {
            match directory
                .ancestors()
                .find(|above| matches!(above.file_name(), Some("site-packages" | "dist-packages")))
            {
                Some(site) => directories.extend(directory.strip_prefix(site).map(Utf8Path::to_owned)),
                None => needs_environment |= !directory.starts_with(&workspace.paths.root),
            }
        }
        // The environment's own `lib`, in which conda and Intel's wheels put runtimes.
        directories.extend(needs_environment.then(|| "../..".into()));

        let own = self.directory_of(workspace, name);
        let mut paths: Vec<String> = directories.iter().map(|directory| from_origin(&own, directory)).collect();
        paths.splice(1..1, workspace.project.run_paths.iter().flatten().cloned());
        paths
    }
}

fn from_origin(own: &Utf8Path, directory: &Utf8Path) -> String {
    let shared = own.iter().zip(directory).take_while(|(one, other)| one == other).count();
    let steps = own.iter().skip(shared).map(|_| "..").chain(directory.iter().skip(shared));
    ["$ORIGIN"].into_iter().chain(steps).collect::<Vec<_>>().join("/")
}
