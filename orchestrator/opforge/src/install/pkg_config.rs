//! A `.pc` file for each library.

use opforge_linkage::Kind;

use super::cmake::identifier;
use super::package::{Library, Package};

pub(super) fn files(package: &Package<'_>) -> Vec<(String, String)> {
    let libraries = package.libraries.iter().filter(|library| library.kind != Kind::Module);
    libraries
        .map(|library| (format!("lib/pkgconfig/{}.pc", identifier(library.name)), text(package, library)))
        .collect()
}

fn text(package: &Package<'_>, library: &Library<'_>) -> String {
    let linked = library.import_library.as_ref().or(library.file.as_ref()).filter(|file| file.starts_with("lib"));
    let name = linked.and_then(|file| file.file_name()).map(|name| match name.strip_suffix(".lib") {
        Some(name) => name,
        None => {
            [".dll.a", ".so", ".a"].iter().find_map(|end| name.strip_prefix("lib")?.strip_suffix(end)).unwrap_or(name)
        }
    });
    let own = name.map(|name| format!("-L${{libdir}} -l{}", escape(name)));
    let libraries: Vec<String> = own.into_iter().chain(library.link_flags.iter().map(|flag| escape(flag))).collect();
    let defines: String = library.defines.iter().map(|define| format!(" -D{}", escape(define))).collect();
    let required: Vec<String> = library.public.iter().chain(&library.private).map(|name| identifier(name)).collect();
    format!(
        "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n\
         Name: {}\nDescription: A library of {}\nVersion: {}\nRequires: {}\nCflags: -I${{includedir}}{defines}\nLibs: {}\n",
        identifier(library.name),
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
