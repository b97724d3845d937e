//! Prebuilt libraries in an installed tree: copied into it, or named where they are.

use camino::{Utf8Path, Utf8PathBuf};
use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, elf};
use opforge_base::{Kind, NodeId};
use opforge_planner::workspace::Workspace;

/// Whether the project itself holds `path`. What a package manager put there is not its own.
pub(crate) fn is_own(workspace: &Workspace, path: &Utf8Path) -> bool {
    let path = workspace.paths.absolute(path);
    let rest = path.strip_prefix(&workspace.paths.root);
    path.starts_with(workspace.paths.generated())
        || rest.is_ok_and(|rest| !rest.iter().any(|part| part.starts_with('.') || part == "site-packages"))
}

/// By default those are copied that are the project's own.
pub(crate) fn is_bundled(workspace: &Workspace, node: NodeId) -> bool {
    let (target, import) = (&workspace.project.targets[node], workspace.imports.get(&node));
    let is_own = |path: &Utf8Path| is_own(workspace, path);
    let by_default =
        || match import.filter(|import| import.binaries().next().is_some() || import.asked.toolkit.is_some()) {
            Some(import) => {
                import.asked.toolkit.is_none() && import.asked.packages.is_empty() && import.binaries().all(is_own)
            }
            None => {
                import.is_none_or(|import| import.asked.packages.is_empty())
                    && target.settings.public_include.iter().all(|directory| is_own(directory))
            }
        };
    target.kind == Kind::Import
        && !workspace.project.not_installed.contains(&node)
        && import.and_then(|import| import.asked.bundle).unwrap_or_else(by_default)
}

/// Each of an import's libraries, and its place under the prefix if it is bundled.
pub(crate) fn files(workspace: &Workspace, node: NodeId) -> impl Iterator<Item = (&Utf8Path, Option<Utf8PathBuf>)> {
    let is_bundled = is_bundled(workspace, node);
    let files = workspace.imports.get(&node).into_iter().flat_map(|import| &import.found.files);
    files.map(move |file| {
        let name = Utf8Path::new(file.loaded_as()).file_name().unwrap_or("");
        (&*file.path, is_bundled.then(|| Utf8Path::new("lib").join(name)))
    })
}

/// What a user's link names. It has no group, so archives that may need each other come twice.
pub(crate) fn linked(workspace: &Workspace, node: NodeId) -> Vec<Utf8PathBuf> {
    let files: Vec<_> = files(workspace, node).map(|(from, to)| to.unwrap_or_else(|| from.to_owned())).collect();
    let archives: Vec<_> = files.iter().filter(|file| file.extension() == Some("a")).cloned().collect();
    if archives.len() > 1 { [files, archives].concat() } else { files }
}

/// Takes directories out of the run path of an ELF image. Any other file stays as it is.
pub(crate) fn trim_run_path(image: &mut [u8], is_dropped: impl Fn(&str) -> bool) {
    for (start, old) in run_paths(image).unwrap_or_default() {
        let new = old.split(':').filter(|directory| !is_dropped(directory)).collect::<Vec<_>>().join(":") + "\0";
        // The rest stays, since the linker may have let a symbol's name share the end of this text.
        image[start..start + new.len()].copy_from_slice(new.as_bytes());
    }
}

/// Each with its offset in the file.
fn run_paths(image: &[u8]) -> Option<Vec<(usize, String)>> {
    let header = elf::FileHeader64::<Endianness>::parse(image).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, image).ok()?;
    let (entries, strings) = sections.dynamic(endian, image).ok()??;
    let strings = sections.strings(endian, image, strings).ok()?;
    let paths = entries.iter().filter(|entry| [elf::DT_RUNPATH, elf::DT_RPATH].contains(&entry.tag(endian)));
    let texts = paths.filter_map(|entry| str::from_utf8(entry.string(endian, strings).ok()?).ok());
    Some(texts.map(|text| (text.as_ptr().addr() - image.as_ptr().addr(), text.to_owned())).collect())
}
