//! The files behind `find_package`, which give a target `PROJECT::NAME` for each library and family.

use std::fmt::Write;

use camino::Utf8Path;
use indexmap::IndexMap;
use opforge_linkage::Kind;

use crate::package::{Library, Package};

pub(crate) fn files(package: &Package<'_>) -> Vec<(String, String)> {
    let name = identifier(package.name);
    let path = |suffix: &str| format!("lib/cmake/{name}/{name}Config{suffix}.cmake");
    [(path(""), config(package))]
        .into_iter()
        .chain(package.version.map(|version| (path("Version"), version_check(version))))
        .collect()
}

fn config(package: &Package<'_>) -> String {
    let target = |name: &str| format!("{}::{}", identifier(package.name), identifier(name));
    let libraries = package.libraries.iter().filter(|library| library.kind != Kind::Module);
    let mut text = String::from("# Written by opforge.\n");
    if let Some(first) = libraries.clone().next() {
        let _ = writeln!(text, "if(TARGET {})\n  return()\nendif()", target(first.name));
    }
    text += "get_filename_component(_opforge_prefix \"${CMAKE_CURRENT_LIST_DIR}/../../..\" ABSOLUTE)\n";
    let mut families = IndexMap::<&str, Vec<String>>::new();
    for library in libraries {
        describe(library, &target, &mut text);
        families.extend(
            library.family.map(|family| (family, Vec::new())).filter(|(family, _)| !families.contains_key(family)),
        );
        library.family.into_iter().for_each(|family| families[family].push(target(library.name)));
    }
    for (family, members) in families.into_iter().filter(|(family, members)| !members.contains(&target(family))) {
        let _ = writeln!(text, "\nadd_library({} INTERFACE IMPORTED)", target(family));
        set(&mut text, &target(family), "INTERFACE_LINK_LIBRARIES", members);
    }
    text + "\nunset(_opforge_prefix)\n"
}

fn describe(library: &Library<'_>, target: &dyn Fn(&str) -> String, text: &mut String) {
    let name = target(library.name);
    let installed = |path: &str| format!("${{_opforge_prefix}}/{}", escape(&path.replace('\\', "/")));
    let path = |path: &Utf8Path| {
        if path.is_absolute() { escape(&path.as_str().replace('\\', "/")) } else { installed(path.as_str()) }
    };
    // A DLL that exports nothing has no import library, and so cannot be linked.
    let is_dll = library.file.as_ref().is_some_and(|file| file.extension() == Some("dll"));
    let file = library.file.as_ref().filter(|_| !is_dll || library.import_library.is_some());
    let kind = match (file, library.kind) {
        (None, _) => "INTERFACE",
        (_, Kind::Static) => "STATIC",
        _ => "SHARED",
    };
    let _ = writeln!(text, "\nadd_library({name} {kind} IMPORTED)");
    set(text, &name, "IMPORTED_LOCATION", file.map(|file| installed(file.as_str())));
    set(text, &name, "IMPORTED_IMPLIB", library.import_library.iter().map(|file| installed(file.as_str())));
    let outside = || library.outside_include.iter().map(|folder| path(folder));
    set(text, &name, "INTERFACE_INCLUDE_DIRECTORIES", outside());
    let _ = writeln!(text, "if(EXISTS \"{}\")", installed("include"));
    set(text, &name, "INTERFACE_INCLUDE_DIRECTORIES", [installed("include")].into_iter().chain(outside()));
    *text += "endif()\n";
    set(text, &name, "INTERFACE_COMPILE_OPTIONS", library.flags.iter().map(|flag| escape(flag)));
    set(text, &name, "INTERFACE_COMPILE_DEFINITIONS", library.defines.iter().map(|define| escape(define)));
    let private = library.private.iter().map(|name| format!("$<LINK_ONLY:{}>", target(name)));
    let prebuilt = library.prebuilt.iter().map(|file| path(file));
    let linked = prebuilt.chain(library.public.iter().map(|name| target(name))).chain(private);
    set(text, &name, "INTERFACE_LINK_LIBRARIES", linked.chain(library.link_flags.iter().map(|flag| escape(flag))));
}

fn set(text: &mut String, target: &str, property: &str, values: impl IntoIterator<Item = String>) {
    let values: String = values.into_iter().map(|value| format!(" \"{value}\"")).collect();
    if !values.is_empty() {
        let _ = writeln!(text, "set_property(TARGET {target} PROPERTY {property}{values})");
    }
}

/// Any version with the same first number that is not older will do.
fn version_check(version: &str) -> String {
    let major = escape(version.split('.').next().unwrap_or(version));
    format!(
        r#"# Written by opforge.
set(PACKAGE_VERSION "{}")
if(PACKAGE_FIND_VERSION_MAJOR EQUAL "{major}" AND NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
    set(PACKAGE_VERSION_EXACT TRUE)
  endif()
endif()
"#,
        escape(version)
    )
}

/// CMake allows few characters in a target's name.
pub(crate) fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c), "_")
}

/// For use between double quotes, where it must become neither a list nor a generator expression.
fn escape(text: &str) -> String {
    let escaped: String =
        text.chars().flat_map(|c| "\\\"$;".contains(c).then_some('\\').into_iter().chain([c])).collect();
    escaped.replace("\\$<", "$<1:$><")
}
