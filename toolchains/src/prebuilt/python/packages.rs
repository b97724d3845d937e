//! Python packages that hold headers.

use camino::{Utf8Path, Utf8PathBuf};

use crate::Error;
use crate::prebuilt::{Locator, Prebuilt};
use crate::probed_paths::{list, track};

struct Package {
    name: &'static str,
    title: &'static str,
    /// Those that exist go on the include path.
    include: &'static [&'static str],
}

const PACKAGES: [Package; 4] = [
    Package { name: "torch", title: "PyTorch", include: &["include", "include/torch/csrc/api/include"] },
    Package { name: "pybind11", title: "pybind11", include: &["include"] },
    // With `src`, a source of the project's can include the library's own, nb_combined.cpp.
    Package { name: "nanobind", title: "nanobind", include: &["include", "ext/robin_map/include", "src"] },
    Package { name: "numpy", title: "NumPy", include: &["_core/include", "core/include"] },
];

pub(in crate::prebuilt) fn is_package(toolkit: &str) -> bool {
    PACKAGES.iter().any(|package| package.name == toolkit)
}

impl Locator<'_> {
    /// Returns the directories of its libraries.
    pub(in crate::prebuilt) fn python_package(
        &mut self,
        name: &str,
        root: Option<&Utf8Path>,
        libraries: &mut Option<Vec<String>>,
        found: &mut Prebuilt,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let Package { title, include, .. } =
            PACKAGES.iter().find(|package| package.name == name).unwrap_or(&PACKAGES[0]);
        found.root = match root {
            Some(root) => root.to_owned(),
            None => self.find_package(name)?.ok_or_else(|| self.absence(name, title))?,
        };
        found.include =
            include.iter().map(|directory| found.root.join(directory)).filter(|it| track(it).is_dir()).collect();
        found.version = self.installed_version(&found.root, name).unwrap_or_default();
        if name == "torch" {
            return self.torch(root.is_some(), libraries, found);
        }
        if found.include.is_empty() {
            let message = format!("found no headers of {title}: looked for {}", found.root.join(include[0]));
            return Err(Error::new(
                message,
                format!("install `{name}` again, or set `root` to the package's directory"),
            ));
        }
        Ok(self.library_directories(&found.root))
    }

    /// From the name of the installer's record, which lies beside the package.
    fn installed_version(&self, package: &Utf8Path, name: &str) -> Option<String> {
        list(package.parent()?).find_map(|entry| {
            let version = entry.file_name().strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".dist-info")?;
            Some(version.to_owned())
        })
    }

    fn absence(&mut self, name: &str, title: &str) -> Error {
        let python = self.interpreter().map(|interpreter| interpreter.program).unwrap_or_default();
        let help = match name {
            // A wheel runs only with the PyTorch that it was built against, and an index may give another.
            "torch" => "install `torch`, and give pip or uv `--no-build-isolation` (for `python -m build`, \
                        `--no-isolation`) so that the build sees it; or set PYTHON to an interpreter that has it"
                .to_owned(),
            _ => format!("add \"{name}\" to `requires` in pyproject.toml, or with `--no-build-isolation` install it"),
        };
        Error::new(format!("there is no {title} in the build environment, which is that of {python}"), help)
    }
}
