//! What ELF's loader reads in a prebuilt shared library.

use camino::{Utf8Path, Utf8PathBuf};
use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, ReadCache, elf};

use crate::probed_paths::track;

/// The starts of the names of the libraries that come with the compiler or the system.
const RUNTIMES: &[&str] =
    &["libc.", "libm.", "libdl.", "librt.", "libpthread.", "libutil.", "ld-", "libgcc_s.", "libstdc++.", "libgomp."];

#[derive(Default)]
pub(crate) struct Dynamic {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub has_run_path: bool,
}

impl Dynamic {
    /// `None` unless it is an ELF shared library. Only its dynamic section is read, since some run to gigabytes.
    pub(crate) fn of(path: &Utf8Path) -> Option<Self> {
        let data = &ReadCache::new(std::fs::File::open(path).ok()?);
        let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.sections(endian, data).ok()?;
        let (entries, strings) = sections.dynamic(endian, data).ok()??;
        let strings = sections.strings(endian, data, strings).ok()?;
        let mut dynamic = Self::default();
        for entry in entries {
            let text = || entry.string(endian, strings).ok().map(|name| String::from_utf8_lossy(name).into_owned());
            match entry.tag(endian) {
                elf::DT_SONAME => dynamic.soname = text(),
                elf::DT_NEEDED => dynamic.needed.extend(text()),
                elf::DT_RPATH | elf::DT_RUNPATH => dynamic.has_run_path = true,
                _ => {}
            }
        }
        Some(dynamic)
    }
}

/// The libraries that `linked` need, directly or not, that lie in the same directories and are not among them.
///
/// A binary's run path serves only the libraries that it names itself, so it must name these too. Unless `all`, a
/// library with a run path of its own is trusted to find what it needs.
pub fn needed_beside(linked: &[Utf8PathBuf], all: bool) -> Vec<Utf8PathBuf> {
    let is_prebuilt = |path: &&Utf8PathBuf| {
        let directory = path.parent().and_then(|directory| directory.canonicalize_utf8().ok());
        directory.is_some_and(|directory| !is_system_directory(&directory))
    };
    let mut libraries: Vec<(Utf8PathBuf, Dynamic)> =
        linked.iter().filter(is_prebuilt).filter_map(|path| Some((path.clone(), Dynamic::of(path)?))).collect();
    let (given, mut next) = (libraries.len(), 0);
    while let Some((_, dynamic)) = libraries.get(next) {
        next += 1;
        let names = if all || !dynamic.has_run_path { dynamic.needed.clone() } else { Vec::new() };
        for name in names.iter().filter(|name| !RUNTIMES.iter().any(|start| name.starts_with(start))) {
            let is_it = |(path, dynamic): &(Utf8PathBuf, Dynamic)| {
                dynamic.soname.as_deref().or(path.file_name()) == Some(name) || path.ends_with(name)
            };
            if libraries.iter().any(is_it) {
                continue;
            }
            let mut places = libraries.iter().map(|(path, _)| path.with_file_name(name));
            let found = places.find(|path| track(path).is_file());
            libraries.extend(found.and_then(|path| Some((path.clone(), Dynamic::of(&path)?))));
        }
    }
    libraries.into_iter().skip(given).map(|(path, _)| path).collect()
}

/// Whether the loader looks there by itself.
pub fn is_system_directory(directory: &Utf8Path) -> bool {
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|system| {
        directory.strip_prefix(system).map(Utf8Path::as_str).is_ok_and(|rest| {
            rest.is_empty() || rest.starts_with("gcc") || rest.ends_with("-linux-gnu") || rest.ends_with("-linux-musl")
        })
    })
}
