//! Where the installers of CUDA and oneAPI put their toolkits.

use camino::{Utf8Path, Utf8PathBuf};

use super::program_files;
use crate::probed_paths::{list, track};

/// The newest toolkit, or where one would be.
pub(crate) fn cuda() -> Utf8PathBuf {
    if cfg!(windows) {
        newest(&program_files("").join(r"NVIDIA GPU Computing Toolkit\CUDA"))
    } else {
        "/usr/local/cuda".into()
    }
}

pub(crate) fn oneapi() -> Utf8PathBuf {
    if cfg!(windows) { program_files("(x86)").join(r"Intel\oneAPI") } else { "/opt/intel/oneapi".into() }
}

/// The directory that holds the compiler's `bin`, in the oneAPI at `root`.
pub(crate) fn oneapi_compiler(root: Utf8PathBuf) -> Utf8PathBuf {
    let version = newest(&root.join("compiler"));
    // Releases before 2024 have a directory for each system.
    Some(version.join("windows")).filter(|directory| track(directory).is_dir()).unwrap_or(version)
}

/// The `bin` directories of those `parts` of oneAPI that are installed beside the compiler.
pub(crate) fn oneapi_parts(compiler: &Utf8Path, parts: &[&str]) -> Vec<Utf8PathBuf> {
    let root =
        compiler.ancestors().take(3).find(|directory| directory.ends_with("compiler")).and_then(Utf8Path::parent);
    let directories = parts.iter().filter_map(|part| Some(newest(&root?.join(part)).join("bin")));
    directories.filter(|directory| track(directory).is_dir()).collect()
}

/// `latest`, which is a link that not every installer makes, or else the highest version, as in `v12.10` or `2025.3`.
fn newest(directory: &Utf8Path) -> Utf8PathBuf {
    let version = |name: &str| name.trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect();
    let entries = list(directory);
    // An uninstaller leaves empty directories behind.
    let is_filled = |path: &Utf8Path| {
        ["bin", "windows"]
            .iter()
            .any(|name| track(path.join(name)).read_dir().is_ok_and(|mut files| files.next().is_some()))
    };
    let versions = entries.filter(|entry| is_filled(entry.path())).filter_map(|entry| {
        let numbers: Option<Vec<u32>> =
            if entry.file_name() == "latest" { Some(vec![u32::MAX]) } else { version(entry.file_name()) };
        Some((numbers?, entry.into_path()))
    });
    versions.max().map_or_else(|| directory.join("latest"), |(_, path)| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(files: &[&str]) -> (tempfile::TempDir, Utf8PathBuf) {
        let scratch = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(scratch.path()).unwrap().to_owned();
        for file in files.iter().map(|file| root.join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        (scratch, root)
    }

    #[test]
    fn versions_are_ordered_as_numbers_and_leftovers_do_not_count() {
        let (_scratch, root) = layout(&["v12.9/bin/a", "v12.10/bin/a", "v13.0/extras/a", "old/bin/a"]);
        assert_eq!(newest(&root), root.join("v12.10"));
    }

    #[test]
    fn oneapi_is_found_in_each_of_its_layouts() {
        for (files, expected) in [
            (&["compiler/2025.3/bin/a", "compiler/latest/bin/a"][..], "compiler/latest"),
            (&["compiler/2025.3/bin/a", "compiler/2024.2/bin/a"], "compiler/2025.3"),
            (&["compiler/2023.2.0/windows/bin/a"], "compiler/2023.2.0/windows"),
        ] {
            let (_scratch, root) = layout(&[files, &["umf/1.0/bin/umf.dll"]].concat());
            let compiler = oneapi_compiler(root.clone());
            assert_eq!(compiler, root.join(expected));
            assert_eq!(oneapi_parts(&compiler, &["umf", "tbb"]), [root.join("umf/1.0/bin")]);
        }
    }
}
