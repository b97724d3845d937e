//! Where an ELF binary finds its libraries with no library path set.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use opforge_linkage::{Abi, Binary, Kind};
use opforge_toolchains::{Target, is_system_directory};

use super::link_plan::OutsideFiles;
use crate::diagnostic::{Fallible, failure};
use crate::workspace::Workspace;

/// The directories of its shared libraries that the loader would not look in.
pub(super) fn library_directories(outside: &OutsideFiles) -> Vec<Utf8PathBuf> {
    let is_shared =
        |file: &&Utf8PathBuf| file.file_name().is_some_and(|name| name.ends_with(".so") || name.contains(".so."));
    let directories = outside.files.iter().filter(is_shared).filter_map(|file| file.parent()?.canonicalize_utf8().ok());
    // A toolkit's stubs must never stand in for the driver.
    directories.filter(|directory| !is_system_directory(directory) && !directory.ends_with("stubs")).collect()
}

pub(super) fn run_paths<'a>(
    workspace: &Workspace,
    binary: &Binary,
    directories: impl Iterator<Item = &'a Utf8PathBuf>,
) -> Fallible<Vec<String>> {
    if let Some(wheel) = workspace.wheel.as_ref().filter(|_| binary.kind != Kind::Executable) {
        return Ok(wheel.run_paths(workspace, &binary.name, directories));
    }
    let own = if binary.kind == Kind::Executable { "$ORIGIN/../lib" } else { "$ORIGIN" };
    let mut paths = IndexSet::from([own.to_owned()]);
    paths.extend(workspace.project.run_paths.iter().flatten().cloned());
    if workspace.target == Target::host() && workspace.layout.abi == Abi::Linux {
        for directory in directories {
            paths.insert(spell(directory, &workspace.paths.absolute(&workspace.paths.lib()))?);
        }
    }
    Ok(paths.into_iter().collect())
}

/// A colon would split the path in two, so such a directory is named from `origin`. `bin` is as deep as `lib`.
fn spell(directory: &Utf8Path, origin: &Utf8Path) -> Fallible<String> {
    if !directory.as_str().contains(':') {
        return Ok(directory.to_string());
    }
    let relative = |(steps, common): (usize, &Utf8Path)| {
        Some(format!("$ORIGIN/{}{}", "../".repeat(steps), directory.strip_prefix(common).ok()?))
    };
    let path = origin.ancestors().enumerate().skip(1).find_map(relative);
    path.filter(|path| !path.contains(':')).ok_or_else(|| {
        let message = format!("the loader could not find the libraries in {directory}, since a colon ends a run path");
        let help = "rename that directory, or put the build directory under the part of it that has the colon";
        failure("toolchain", message, help)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_with_a_colon_is_named_from_the_binary_or_refused() {
        let spelled = |directory: &str| spell(directory.into(), "/a:b/build/lib".into()).ok();
        assert_eq!(spelled("/opt/v").as_deref(), Some("/opt/v"));
        assert_eq!(spelled("/a:b/vendor").as_deref(), Some("$ORIGIN/../../vendor"));
        assert_eq!(spelled("/c:d/vendor"), None);
    }
}
