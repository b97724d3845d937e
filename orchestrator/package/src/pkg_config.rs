//! A `.pc` file for each library.

use camino::Utf8Path;
use opforge_base::Kind;

use crate::names::file_name;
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
        [] if library.is_import => file_name(&format!("{}-{}", package.name, library.name)),
        [] => file_name(library.name),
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
    let runtime = &library.runtime;
    let mut libraries: Vec<String> = own.into_iter().chain(library.prebuilt.iter().map(|file| path(file))).collect();
    libraries.extend(library.link_flags.iter().chain(&runtime.flags).map(|flag| escape(flag)));
    libraries.extend(runtime.files.iter().map(|file| path(file)));
    libraries.extend(runtime.cuda_directory.iter().map(|directory| format!("-L{}", path(directory))));
    libraries.extend(runtime.libraries.iter().map(|name| format!("-l{name}")));
    let mut flags: String = library.outside_include.iter().map(|directory| format!(" -I{}", path(directory))).collect();
    flags.extend(standard(package, library).map(|flag| format!(" {flag}")));
    flags.extend(library.defines.iter().map(|define| format!(" -D{}", escape(define))));
    flags.extend(library.flags.iter().map(|flag| format!(" {}", escape(flag))));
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
        file_name(package.name),
        file_name(package.version.unwrap_or("0")),
        required.join(", "),
        libraries.join(" "),
    )
}

/// pkg-config cannot say "at least", and the last `-std` wins. So a library that needs one names the newest in its
/// package, and none names a standard that compilers have by default.
fn standard(package: &Package<'_>, library: &Library<'_>) -> Option<String> {
    let year =
        |standard: &String| standard.split_once("++")?.1.parse::<u8>().ok().filter(|year| (17..98).contains(year));
    if library.standards.iter().all(|standard| year(standard).is_none()) {
        let needs_c23 = library.standards.iter().any(|standard| standard == "c23" || standard == "gnu23");
        return needs_c23.then(|| if package.is_msvc { "-std:clatest" } else { "-std=gnu2x" }.to_owned());
    }
    let newest =
        package.libraries.iter().flat_map(|library| library.standards).max_by_key(|standard| year(standard))?;
    Some(match (package.is_msvc, year(newest)?) {
        (false, _) => format!("-std={newest}"),
        (true, year @ ..=20) => format!("-std:c++{year}"),
        (true, _) => "-std:c++latest".to_owned(),
    })
}

/// pkg-config splits a line as a shell would, after it has taken out comments and variables.
fn escape(text: &str) -> String {
    text.chars().flat_map(|c| " \t\\\"'#{".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
