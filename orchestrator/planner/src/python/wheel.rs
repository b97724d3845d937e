//! Where a wheel keeps each binary, and so the run paths that it is linked with.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_manifests::{Kind, Problem, Project};

use super::has_torch;
use crate::request::WheelRequest;
use crate::workspace::{Extension, Wheel, Workspace};

impl WheelRequest {
    /// Fails if a package's folder is not there.
    pub(crate) fn check(&self, extensions: &[Extension]) -> Result<(), Problem> {
        for package in extensions.iter().filter_map(|extension| extension.package.as_ref()) {
            let mut parts = package.value.split('.');
            let top = parts.next().unwrap_or("");
            let (message, help) = match self.packages.iter().find(|folder| folder.file_name() == Some(top)) {
                Some(folder) => {
                    let folder = parts.fold(folder.clone(), |folder, part| folder.join(part));
                    if folder.is_dir() {
                        continue;
                    }
                    let message = format!("there is no folder {folder} for the package `{}`", package.value);
                    (message, "create it, with an __init__.py, or correct `package`".to_owned())
                }
                None => {
                    let folders: Vec<&str> = self.packages.iter().map(|folder| folder.as_str()).collect();
                    let message =
                        format!("the package `{top}` is not in the wheel, whose folder is {}", folders.join(", "));
                    let help = "correct `package`, or name its folder in pyproject.toml: `tool.opforge.packages";
                    (message, format!("{help} = [\"{top}\"]`"))
                }
            };
            return Err(Problem { message, span: Some(package.span.clone()), help: Some(help) });
        }

        // A project may be one extension module and nothing else.
        let is_module = |folder: &Utf8Path| extensions.iter().any(|it| Some(&*it.full_name()) == folder.file_name());
        match self.packages.iter().find(|folder| !folder.is_dir() && !is_module(folder)) {
            None => Ok(()),
            Some(folder) => Err(Problem {
                message: format!("there is no package folder {folder}"),
                span: None,
                help: Some(
                    "create it, with an __init__.py, at the root or under src; or name the folder in pyproject.toml: \
                     `tool.opforge.packages = [\"FOLDER\"]`"
                        .to_owned(),
                ),
            }),
        }
    }

    /// The targets to build. A wheel takes no executable, so its author's tests and their imports stay out of an install.
    pub(crate) fn targets(project: &Project) -> Vec<usize> {
        let is_shipped = |node: &usize| {
            matches!(project.targets[*node].kind, Kind::Shared | Kind::Module) && !project.not_installed.contains(node)
        };
        (0..project.targets.len()).filter(is_shipped).collect()
    }

    pub(crate) fn layout(&self, extensions: &[Extension]) -> Option<Wheel> {
        if self.is_editable {
            return None;
        }
        let package = self.packages.iter().find(|folder| folder.is_dir()).and_then(|folder| folder.file_name());
        let libraries = match (extensions.iter().find(|extension| extension.package.is_some()), package) {
            (Some(extension), _) => extension.folder(),
            (None, Some(package)) => package.into(),
            (None, None) => format!("{}.libs", extensions.first().map_or("native", |it| &it.name)).into(),
        };
        Some(Wheel { libraries })
    }
}

impl Wheel {
    /// Of the binary `name`.
    pub fn folder_of(&self, workspace: &Workspace, name: &str) -> Utf8PathBuf {
        workspace.extension(name).map_or_else(|| self.libraries.clone(), Extension::folder)
    }

    /// For the binary `name`, which links libraries from the folders `outside`. None names a place on this machine.
    pub(crate) fn run_paths<'a>(
        &self,
        workspace: &Workspace,
        name: &str,
        outside: impl Iterator<Item = &'a Utf8PathBuf>,
    ) -> Vec<String> {
        let mut folders = IndexSet::from([self.libraries.clone()]);
        folders.extend(has_torch(&workspace.imports).then(|| "torch/lib".into()));
        let mut needs_environment = false;
        for folder in outside {
            match folder.ancestors().find(|above| matches!(above.file_name(), Some("site-packages" | "dist-packages")))
            {
                Some(site) => folders.extend(folder.strip_prefix(site).map(Utf8Path::to_owned)),
                None => needs_environment |= !folder.starts_with(&workspace.paths.root),
            }
        }
        // The environment's own `lib`, in which conda and Intel's wheels put runtimes.
        folders.extend(needs_environment.then(|| "../..".into()));

        let own = self.folder_of(workspace, name);
        let mut paths: Vec<String> = folders.iter().map(|folder| from_origin(&own, folder)).collect();
        paths.splice(1..1, workspace.project.run_paths.iter().flatten().cloned());
        paths
    }
}

fn from_origin(own: &Utf8Path, folder: &Utf8Path) -> String {
    let shared = own.iter().zip(folder).take_while(|(one, other)| one == other).count();
    let steps = own.iter().skip(shared).map(|_| "..").chain(folder.iter().skip(shared));
    ["$ORIGIN"].into_iter().chain(steps).collect::<Vec<_>>().join("/")
}
