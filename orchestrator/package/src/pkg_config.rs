//! A `.pc` file for each library.

use camino::Utf8Path;
use opforge_linkage::Kind;

use crate::cmake::identifier;
use crate::package::{Library, Package};

pub(crate) fn files(package: &Package<'_>) -> Vec<(String, String)> {
    let libraries =
        package.libraries.iter().filter(|library| library.kind != Kind::Module && library.packages.is_empty());
    libraries
        .map(|library| (format!("lib/pkgconfig/{}.pc", known_as(package, library)), text(package, library)))
        .collect()
}

/// An import's own name may be that of a package on the system.
fn known_as(package: &Package<'_>, library: &Library<'_>) -> String {
    match library.packages {
        [] if library.is_import => identifier(&format!("{}-{}", package.name, library.name)),
        [] => identifier(library.name),
        packages => packages.join(", "),
    }
}

fn text(package: &Package<'_>, library: &Library<'_>) -> String {
    let linked = library.import_library.as_ref().or(library.file.as_ref()).filter(|file| file.starts_with("lib"));
    let name = linked.and_then(|file| file.file_name()).map(|name| match name.strip_suffix(".lib") {
        Some(name) => name,
        None => {
            let stem = |end: &&str| Some(name.strip_prefix("lib")?.rsplit_once(*end)?.0);
            [".dll.a", ".a"].iter().filter(|end| name.ends_with(**end)).chain(&[".so"]).find_map(stem).unwrap_or(name)
        }
    });
    let own = name.map(|name| format!("-L${{libdir}} -l{}", escape(name)));
    let path = |path: &Utf8Path| {
        format!("{}{}", if path.is_absolute() { "" } else { "${prefix}/" }, escape(&path.as_str().replace('\\', "/")))
    };
    let prebuilt = library.prebuilt.iter().map(|file| path(file));
    let libraries: Vec<String> =
        own.into_iter().chain(prebuilt).chain(library.link_flags.iter().map(|flag| escape(flag))).collect();
    let include = library.outside_include.iter().map(|folder| format!(" -I{}", path(folder)));
    let defines = library.defines.iter().map(|define| format!(" -D{}", escape(define)));
    let flags: String =
        include.chain(defines).chain(library.flags.iter().map(|flag| format!(" {}", escape(flag)))).collect();
    let required = library
        .public
        .iter()
        .chain(&library.private)
        .filter_map(|name| package.libraries.iter().find(|it| it.name == *name));
    let required: Vec<String> = required.map(|library| known_as(package, library)).collect();
    format!(
        "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n\
         Name: {}\nDescription: A library of {}\nVersion: {}\nRequires: {}\nCflags: -I${{includedir}}{flags}\nLibs: {}\n",
        known_as(package, library),
        identifier(package.name),
        identifier(package.version.unwrap_or("0")),
        required.join(", "),
        libraries.join(" "),
    )
}

/// pkg-config splits a line as a shell would, after it has taken out comments and variables.
fn escape(text: &str) -> String {
    text.chars().flat_map(|c| " \t\\\"'#{".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
