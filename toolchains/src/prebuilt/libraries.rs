//! The file that a library's name stands for, and how a link is given it.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Target};

use super::{Locator, Prebuilt, listed, version};
use crate::loaded::{Dynamic, needed_beside};
use crate::probed_paths::{list, track};
use crate::tool::words;
use crate::{Error, linker_script};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LibraryFile {
    pub path: Utf8PathBuf,
    /// An ELF shared library.
    pub is_shared: bool,
    pub soname: Option<String>,
    /// The import's `link_flags` name it, where its place among them matters.
    pub is_in_flags: bool,
}

impl LibraryFile {
    pub fn at(path: Utf8PathBuf) -> Self {
        let dynamic = Dynamic::of(&path);
        Self { is_shared: dynamic.is_some(), soname: dynamic.and_then(|it| it.soname), is_in_flags: false, path }
    }

    /// How a link names it.
    pub(super) fn arguments(&self) -> Vec<String> {
        match (self.path.parent(), self.path.file_name()) {
            // The linker would record the whole path, and no copy elsewhere could serve.
            (Some(directory), Some(name)) if self.is_shared && self.soname.is_none() => {
                words![format!("-L{directory}"), format!("-l:{name}")]
            }
            _ => words![self.path],
        }
    }

    /// What the loader looks for.
    pub fn loaded_as(&self) -> &str {
        self.soname.as_deref().or(self.path.file_name()).unwrap_or("")
    }
}

/// Archives may need each other in any order, and a shared library is loaded even if it only registers itself.
pub fn link_arguments<'a>(target: Target, files: impl IntoIterator<Item = &'a LibraryFile>) -> Vec<String> {
    let named: Vec<String> =
        files.into_iter().filter(|file| !file.is_in_flags).flat_map(LibraryFile::arguments).collect();
    match target.abi {
        Abi::Linux if !named.is_empty() => {
            [words!["-Wl,--push-state,--no-as-needed,--start-group"], named, words!["-Wl,--end-group,--pop-state"]]
                .concat()
        }
        Abi::Mingw if !named.is_empty() => [words!["-Wl,--start-group"], named, words!["-Wl,--end-group"]].concat(),
        _ => named,
    }
}

impl Locator<'_> {
    /// With no `directories`, a name is left to the linker.
    pub(super) fn add_library(
        &mut self,
        name: &str,
        directories: Option<&[Utf8PathBuf]>,
        only_static: bool,
        found: &mut Prebuilt,
    ) -> Result<(), Error> {
        let path = match directories {
            _ if Utf8Path::new(name).is_absolute() => self.named_file(name.into())?,
            None => {
                self.add_system_library(name, only_static, found);
                return Ok(());
            }
            Some(directories) => self.library(name, directories, only_static).ok_or_else(|| {
                let names = self.file_names(name, only_static).join(" or ");
                Error::new(
                    format!("found no library `{name}`: looked for {names} in {}", listed(directories)),
                    self.similar(name, directories)
                        .map_or("install it, or set `root` to where it is".to_owned(), |other| {
                            format!("{other} is there; `libs` also takes a path")
                        }),
                )
            })?,
        };
        found.files.extend(self.files_behind(path, 0));
        Ok(())
    }

    /// The file itself or, if it is a linker script that names only files beside it, those.
    pub(super) fn files_behind(&mut self, path: Utf8PathBuf, depth: usize) -> Vec<LibraryFile> {
        let names = linker_script::text(&path).and_then(|text| linker_script::inputs(&text)).filter(|_| depth < 8);
        let directory = [path.parent().unwrap_or(&path).to_owned()];
        let mut find = |name: &String| match name.strip_prefix("-l") {
            Some(name) => self.library(name, &directory, false),
            None => self.search(std::slice::from_ref(name), &directory),
        };
        match names.and_then(|names| names.iter().map(&mut find).collect::<Option<Vec<_>>>()) {
            Some(paths) => paths.into_iter().flat_map(|path| self.files_behind(path, depth + 1)).collect(),
            None => vec![LibraryFile::at(path)],
        }
    }

    /// Adds the libraries that the import's own need from beside them, so that an installed tree has them too.
    pub(super) fn add_needed_libraries(&mut self, found: &mut Prebuilt) {
        let paths: Vec<Utf8PathBuf> = found.files.iter().map(|file| file.path.clone()).collect();
        for path in needed_beside(&paths, true) {
            self.consulted.push(path.clone());
            found.files.push(LibraryFile::at(path));
        }
    }

    fn named_file(&mut self, path: Utf8PathBuf) -> Result<Utf8PathBuf, Error> {
        if !self.is_file(&path) {
            Err(Error::new(format!("there is no library {path}"), "correct the path in `libs`"))
        } else if self.target.abi == Abi::Msvc && path.extension() == Some("dll") {
            Err(Error::new(
                format!("Microsoft's linkers cannot link {path} itself"),
                "name its import library, the .lib file",
            ))
        } else {
            Ok(path)
        }
    }

    pub(super) fn add_system_library(&mut self, name: &str, only_static: bool, found: &mut Prebuilt) {
        let is_native = self.target == Target::host() && self.target.abi == Abi::Linux;
        let usual = ["/usr/local", "/usr"]
            .into_iter()
            .filter(|_| is_native)
            .flat_map(|root| self.library_directories(root.as_ref()));
        let listed = match self.target.abi {
            Abi::Msvc => self.pins.variable("LIB").unwrap_or_default().split(';').map(Into::into).collect(),
            _ => self.path_list("LIBRARY_PATH"),
        };
        let directories: Vec<Utf8PathBuf> =
            listed.into_iter().chain(usual).filter(|directory| directory.is_absolute()).collect();
        found.system_files.extend(self.search(&self.file_names(name, only_static), &directories));
        found.link_flags.push(match self.target.abi {
            Abi::Msvc => format!("{name}.lib"),
            _ if only_static => format!("-l:lib{name}.a"),
            _ => format!("-l{name}"),
        });
    }

    pub(super) fn library(
        &mut self,
        name: &str,
        directories: &[Utf8PathBuf],
        only_static: bool,
    ) -> Option<Utf8PathBuf> {
        self.search(&self.file_names(name, only_static), directories).or_else(|| {
            // Python's wheels cannot hold links, so they have only the file with the version.
            let start = Some(format!("lib{name}.so.")).filter(|_| self.target.abi == Abi::Linux && !only_static)?;
            let versioned = |directory| {
                files_in(directory).filter(|path| path.file_name().is_some_and(|own| own.starts_with(&start)))
            };
            directories
                .iter()
                .find_map(|directory| versioned(directory).max_by(|a, b| version::compare(a.as_str(), b.as_str())))
        })
    }

    pub(super) fn search(&mut self, names: &[String], directories: &[Utf8PathBuf]) -> Option<Utf8PathBuf> {
        directories
            .iter()
            .flat_map(|directory| names.iter().map(|name| directory.join(name)))
            .find(|path| self.is_file(path))
    }

    fn file_names(&self, name: &str, only_static: bool) -> Vec<String> {
        let forms: &[&str] = match (self.target.abi, only_static) {
            (Abi::Msvc, true) => &["*_static.lib", "lib*.lib", "*.lib"],
            (Abi::Msvc, false) => &["*.lib", "lib*.lib"],
            (_, true) => &["lib*.a", "lib*_static.a"],
            (Abi::Linux, false) => &["lib*.so", "lib*.a"],
            (Abi::Mingw, false) => &["lib*.dll.a", "lib*.a", "*.lib"],
        };
        forms.iter().map(|form| form.replace('*', name)).collect()
    }

    fn similar(&self, name: &str, directories: &[Utf8PathBuf]) -> Option<Utf8PathBuf> {
        let name = name.trim_start_matches("lib").to_lowercase();
        let is_similar = |path: &Utf8PathBuf| path.file_name().is_some_and(|own| own.to_lowercase().contains(&name));
        directories.iter().flat_map(files_in).filter(is_similar).min()
    }
}

fn files_in(directory: &Utf8PathBuf) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    list(directory).map(|entry| entry.into_path()).filter(|path| track(path).is_file())
}
