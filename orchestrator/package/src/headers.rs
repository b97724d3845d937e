//! The headers of an installed tree: those in the public directories, and all of the project's that they include.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use opforge_base::includes::{Directives, Name};
use opforge_base::paths::lexical;
use opforge_base::{Disk, Kind, RealDisk, is_header, text};
use opforge_manifests::is_passed_over;
use opforge_planner::workspace::Workspace;

use crate::imports;
use crate::package::{Library, Package};

/// By its place under the prefix, the file that is copied there.
type Headers = IndexMap<Utf8PathBuf, Utf8PathBuf>;

pub(crate) fn gather(workspace: &Workspace, package: &Package<'_>) -> io::Result<Headers> {
    let absolute = |directory: &Utf8PathBuf| workspace.paths.absolute(directory);
    let public: IndexSet<_> = package.libraries.iter().flat_map(|library| library.headers).map(absolute).collect();
    let mut of_outside_imports = IndexSet::new();
    for (node, target) in workspace.project.targets.iter_enumerated() {
        if target.kind == Kind::Import && !imports::is_bundled(workspace, node) {
            of_outside_imports.extend(target.settings.public_include.iter().map(absolute));
        }
    }
    let is_own = |directory: &Utf8PathBuf| {
        public.contains(directory) || imports::is_own(workspace, directory) && !of_outside_imports.contains(directory)
    };

    let (mut all, mut seen) = (Headers::new(), IndexSet::new());
    for Library { node, headers, defines, .. } in &package.libraries {
        let include = &workspace.project.targets[*node].settings.include;
        // The members of a family have the same.
        if !seen.insert((*headers, include, *defines)) {
            continue;
        }
        let mut own = Headers::new();
        for directory in *headers {
            add_directory(&mut own, &absolute(directory))?;
        }
        let directories: Vec<_> =
            include.iter().map(absolute).map(|directory| (is_own(&directory), directory)).collect();
        add_included(&mut own, &directories, defines)?;
        for (place, file) in own {
            add(&mut all, place, file)?;
        }
    }
    Ok(all)
}

fn add(headers: &mut Headers, place: Utf8PathBuf, file: Utf8PathBuf) -> io::Result<()> {
    let first = headers.entry(place.clone()).or_insert_with(|| file.clone());
    if *first != file && RealDisk.digest(first.as_ref())? != RealDisk.digest(file.as_ref())? {
        let message = format!("{first} and {file} would both be installed as {place}, so one must be renamed");
        return Err(io::Error::other(message));
    }
    Ok(())
}

fn add_directory(headers: &mut Headers, top: &Utf8Path) -> io::Result<()> {
    let entries = walkdir::WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_passed_over(entry)).flatten() {
        let Some(path) = Utf8Path::from_path(entry.path()).filter(|_| entry.file_type().is_file()) else { continue };
        // Headers such as Eigen's have no extension, but neither has a Makefile or a licence.
        let is_wanted = is_header(path) || path.extension().is_none() && has_directive(path);
        if let Some(name) = path.strip_prefix(top).ok().filter(|_| is_wanted) {
            add(headers, Utf8Path::new("include").join(name), path.to_owned())?;
        }
    }
    Ok(())
}

fn has_directive(path: &Utf8Path) -> bool {
    let is_directive =
        |line: &str| ["#include", "#pragma", "#ifndef", "#define"].iter().any(|start| line.starts_with(start));
    std::fs::read(path).is_ok_and(|bytes| text::decode(&bytes).lines().any(is_directive))
}

/// Follows each `#include` under any condition, since a user's macros are not known. `directories` is the include path,
/// each with whether its files are the project's to install.
fn add_included(headers: &mut Headers, directories: &[(bool, Utf8PathBuf)], defines: &[String]) -> io::Result<()> {
    let given = defines.iter().filter_map(|define| define.split_once('='));
    let mut macros: Vec<_> = given.filter_map(|(name, value)| Some((name.to_owned(), Name::at(value)?))).collect();
    // Each `#include MACRO`, with the number of its header.
    let mut computed = Vec::new();
    let mut next = 0;
    while next < headers.len() {
        let directives = Directives::scan(&RealDisk.read(headers[next].as_ref())?);
        macros.extend(directives.macros);
        for search in directives.searches {
            match search.name {
                Name::Macro(name) => computed.push((name, next)),
                name => follow(headers, next, &name, directories)?,
            }
        }
        next += 1;
        // A macro may be defined in any of the others.
        if next == headers.len() {
            for (name, includer) in &computed {
                for (_, value) in macros.iter().filter(|(own, _)| own == name) {
                    follow(headers, *includer, value, directories)?;
                }
            }
        }
    }
    Ok(())
}

/// Installs a file where the installed includer will look for it.
fn follow(headers: &mut Headers, includer: usize, name: &Name, directories: &[(bool, Utf8PathBuf)]) -> io::Result<()> {
    let Some(text) = name.path() else { return Ok(()) };
    let Some((place, includer)) = headers.get_index(includer) else { return Ok(()) };
    let relative = Utf8PathBuf::from(text.replace('\\', "/"));
    let beside = place.parent().zip(includer.parent()).filter(|_| name.is_quoted());
    let beside = beside.map(|(place, directory)| (true, place, directory));
    let along = directories.iter().map(|(is_own, directory)| (*is_own, Utf8Path::new("include"), directory.as_path()));
    let found = beside.into_iter().chain(along).find(|(.., directory)| directory.join(&relative).is_file());
    let Some((true, start, directory)) = found.filter(|_| !relative.has_root()) else { return Ok(()) };

    let place = Utf8PathBuf::from(lexical(start.join(&relative).as_ref()).to_string_lossy().into_owned());
    if place.starts_with("..") {
        return Err(io::Error::other(format!(
            "{includer} includes {name}, which would be installed outside the prefix; move that file into a directory of \
             `public.include`"
        )));
    }
    let file = directory.join(&relative);
    add(headers, place, file.canonicalize_utf8().ok().filter(|_| text.contains("..")).unwrap_or(file))
}
