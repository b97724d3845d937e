//! Finds prebuilt libraries: by path, under a prefix, in a toolkit or through pkg-config's files. CMake
//! packages are in [`crate::cmake`].

mod libraries;
mod link_line;
mod pkg_config;
mod python;
mod toolkit;
mod version;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Target};

use crate::Error;
use crate::pins::Pins;
use crate::probed_paths::track;
use crate::tools::nvcc;
pub use libraries::{LibraryFile, link_arguments};
pub use python::{Python, Torch};

/// Its paths are absolute.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// `cuda`, `rocm`, `sycl`, `mkl`, `python`, or a package of Python's such as `torch`.
    pub toolkit: Option<&'a str>,
    /// The only place to look.
    pub root: Option<&'a Utf8Path>,
    /// Names and paths. `None` takes the toolkit's runtime.
    pub libraries: Option<&'a [String]>,
    /// For pkg-config, each perhaps with a bound such as `>= 1.2`.
    pub packages: &'a [String],
    /// The oldest that will do.
    pub version: Option<&'a str>,
    pub prefer_static: bool,
    /// [`Locator::cmake_package`] has found the rest, so `root` serves only `libraries`.
    pub is_of_cmake: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Prebuilt {
    pub root: Utf8PathBuf,
    /// Empty if it is not known.
    pub version: String,
    pub include: Vec<Utf8PathBuf>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub files: Vec<LibraryFile>,
    /// What must follow `files` in a link.
    pub link_flags: Vec<String>,
    /// Libraries that `link_flags` name, and that the linker will likely find here.
    pub system_files: Vec<Utf8PathBuf>,
    /// Where its DLLs may be, beside the usual places around an import library.
    pub dll_directories: Vec<Utf8PathBuf>,
    /// Keys of a manifest's `[defaults]` with their values, for the targets that use it. `std` is a least standard.
    pub defaults: Vec<(&'static str, Vec<String>)>,
    /// If it has Python's headers.
    pub python: Option<Python>,
    pub torch: Option<Torch>,
}

pub struct Locator<'a> {
    pub(crate) target: Target,
    pub(crate) pins: &'a Pins,
    /// No process may start.
    passive: bool,
    /// The files that decided the answers, or would have if they existed.
    pub consulted: Vec<Utf8PathBuf>,
}

impl<'a> Locator<'a> {
    pub fn new(target: Target, pins: &'a Pins, passive: bool) -> Self {
        Self { target, pins, passive, consulted: Vec::new() }
    }

    /// On failure `found` holds what was there, such as headers whose library is missing.
    pub fn find(&mut self, request: Request<'_>, found: &mut Prebuilt) -> Result<(), Error> {
        if let Some(root) = request.root.filter(|root| !track(root).is_dir()) {
            return Err(Error::new(format!("there is no directory {root}"), "correct `root`"));
        }
        let mut directories = None;
        let mut names = request.libraries.map(<[String]>::to_vec);
        if let Some(toolkit) = request.toolkit {
            directories = Some(match toolkit {
                "python" => self.python(request.root, &mut names, found)?,
                _ => self.toolkit(toolkit, request.root, &mut names, found)?,
            });
        } else if !request.packages.is_empty() {
            self.packages(request, found)?;
        } else if let Some(root) = request.root {
            if !request.is_of_cmake {
                found.root = root.to_owned();
                found.include = self.include_directories(root);
            }
            directories = Some(self.library_directories(root));
        }
        if let Some(least) = request.version.filter(|least| version::compare(&found.version, least).is_lt()) {
            let held = if found.version.is_empty() { "one that gives no version" } else { &found.version };
            let message = format!("it needs version {least}, and {} holds {held}", found.root);
            return Err(Error::new(message, "install a newer one, or set `root` to where that is"));
        }
        for name in names.unwrap_or_default() {
            self.add_library(&name, directories.as_deref(), request.prefer_static, found)?;
        }
        if request.toolkit.is_none() && request.packages.is_empty() {
            self.add_needed_libraries(found);
        }
        if request.toolkit == Some("cuda")
            && self.target.abi == Abi::Linux
            && found.files.iter().any(|file| !file.is_shared)
        {
            // What NVIDIA's archives need, which they do not name.
            found.files.extend(
                self.search(&["libculibos.a".to_owned()], directories.as_deref().unwrap_or_default())
                    .map(LibraryFile::at),
            );
            found.link_flags.extend(["-ldl", "-lrt"].map(str::to_owned));
        }
        Ok(())
    }

    /// The path is added to `consulted`.
    pub(crate) fn is_file(&mut self, path: &Utf8Path) -> bool {
        self.consulted.push(path.to_owned());
        track(path).is_file()
    }

    fn read(&mut self, path: &Utf8Path) -> Option<String> {
        self.is_file(path)
            .then(|| std::fs::read(path).ok())
            .flatten()
            .map(|bytes| opforge_base::text::decode(&bytes).into_owned())
    }

    /// The directories of a variable such as PATH.
    pub(crate) fn path_list(&self, variable: &str) -> Vec<Utf8PathBuf> {
        let value = self.pins.variable(variable).unwrap_or_default();
        let directories = std::env::split_paths(&value).filter_map(|directory| std::path::absolute(directory).ok());
        directories.filter_map(|directory| directory.try_into().ok()).collect()
    }

    fn include_directories(&self, root: &Utf8Path) -> Vec<Utf8PathBuf> {
        let directories = [root.join(nvcc::target_directory(self.target.arch)).join("include"), root.join("include")];
        directories.into_iter().filter(|directory| track(directory).is_dir() && directory != "/usr/include").collect()
    }

    fn library_directories(&self, root: &Utf8Path) -> Vec<Utf8PathBuf> {
        let (own, multiarch) = (
            format!("{}/lib", nvcc::target_directory(self.target.arch)),
            format!("lib/{}-linux-gnu", self.target.arch.name()),
        );
        let names: &[&str] = match self.target.abi {
            Abi::Linux => &[&own, &multiarch, "lib64", "lib", "lib/intel64"],
            _ => &["lib/x64", "lib64", "lib", "lib/intel64", "libs"],
        };
        names
            .iter()
            .map(|name| root.join(name))
            .filter(|directory| track(directory).is_dir())
            .chain([root.to_owned()])
            .collect()
    }
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
