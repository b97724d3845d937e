//! The headers and library of a Python, and the packages in it that native code builds against.

mod interpreter;
mod packages;
mod torch;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Arch, Target};

use super::{Locator, Prebuilt, version};
use crate::Error;
use crate::probed_paths::list;
use crate::tool::words;
pub(super) use packages::is_package;
pub use torch::Torch;

const HELP: &str = "install Python's headers (on Debian, python3-dev), or set PYTHON to an interpreter that has them";

/// What an extension module must agree on with the Python that loads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Python {
    /// Of Python 3.
    pub minor: u32,
    /// The letters after the version, such as `t` for a build without the GIL.
    pub abi_flags: String,
    /// On Windows, the import library of the stable ABI.
    pub stable_library: Option<Utf8PathBuf>,
}

impl Python {
    /// What follows a module's name in the name of its file.
    pub fn module_suffix(&self, target: Target, is_stable: bool) -> String {
        let Self { minor, abi_flags, .. } = self;
        match (target.is_windows(), is_stable) {
            (true, true) => ".pyd".to_owned(),
            (true, false) => format!(".cp3{minor}{abi_flags}-{}.pyd", Self::platform_tag(target)),
            (false, true) => ".abi3.so".to_owned(),
            (false, false) => format!(".cpython-3{minor}{abi_flags}-{}-linux-gnu.so", target.arch.name()),
        }
    }

    /// As the name of a wheel spells `target`.
    pub fn platform_tag(target: Target) -> String {
        match (target.is_windows(), target.arch) {
            (true, Arch::X86_64) => "win_amd64".to_owned(),
            (true, _) => "win_arm64".to_owned(),
            (false, arch) => format!("linux_{}", arch.name()),
        }
    }
}

impl Locator<'_> {
    /// Returns the directories of its libraries. Among `libraries`, `python` stands for the one of this version.
    pub(super) fn python(
        &mut self,
        root: Option<&Utf8Path>,
        libraries: &mut Option<Vec<String>>,
        found: &mut Prebuilt,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let (root, name) = match root {
            Some(root) => (root.to_owned(), "python3".to_owned()),
            None => self.interpreter_for_target().map(|interpreter| (interpreter.prefix, interpreter.name))?,
        };
        let include = root.join("include");
        let directory = match versioned_directory(&include, &name) {
            Some(directory) => directory,
            None if self.target.is_windows() => include,
            None => include.join(name),
        };
        let header = directory.join("patchlevel.h");
        let text = self.read(&header);
        let version = text
            .and_then(|text| version::of_macros(&text, ["PY_MAJOR_VERSION", "PY_MINOR_VERSION", "PY_MICRO_VERSION"]));
        found.version =
            version.ok_or_else(|| Error::new(format!("found no headers of Python: looked for {header}"), HELP))?;
        let library = match directory.file_name().filter(|name| name.starts_with("python")) {
            Some(name) => name.to_owned(),
            None => format!("python{}", found.version.split('.').take(2).collect::<String>()),
        };

        // On ELF a module takes Python's symbols from the interpreter, which may not use the library at all.
        let libraries =
            libraries.get_or_insert_with(|| if self.target.is_windows() { words!["python"] } else { Vec::new() });
        for name in libraries.iter_mut().filter(|name| *name == "python") {
            name.clone_from(&library);
        }
        let directories = self.library_directories(&root);
        found.python = Some(Python {
            minor: found.version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0),
            abi_flags: library.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or("").to_owned(),
            stable_library: if self.target.is_windows() { self.library("python3", &directories, false) } else { None },
        });
        (found.include, found.root) = (vec![directory], root);
        Ok(directories)
    }
}

/// The directory such as `python3.12` under `parent` that belongs to the interpreter called `name`, which has as much
/// of the version as tells it from others under the same prefix.
fn versioned_directory(parent: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    let entries = list(parent).map(|entry| entry.file_name().to_owned());
    let is_own = |other: &String| if name.contains('.') { other == name } else { other.starts_with("python3") };
    entries.filter(is_own).max_by(|a, b| version::compare(a, b)).map(|own| parent.join(own))
}
