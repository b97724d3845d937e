//! The files behind `find_package`, which give a target `PROJECT::NAME` for each library and family.
//!
//! Where a debug install lies under an optimised one, the outer file includes the inner. Each then describes the same
//! targets for its own configurations.

use std::fmt::Write;

use camino::Utf8Path;
use indexmap::IndexMap;
use opforge_base::Kind;

use crate::names::{DEBUG_DIRECTORY, file_name, identifier};
use crate::package::{Library, Package};

/// `@CONFIG@` is the inner file.
const START: &str = r#"get_filename_component(_opforge_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(_opforge_debug "${_opforge_prefix}/@CONFIG@")
if(_opforge_is_inner)
  set(_opforge_config _DEBUG)
  set(_opforge_if "$<$<CONFIG:Debug>:")
  set(_opforge_end ">")
elseif(EXISTS "${_opforge_debug}")
  set(_opforge_if "$<$<NOT:$<CONFIG:Debug>>:")
  set(_opforge_end ">")
endif()
"#;
const END: &str = r#"
if(NOT _opforge_is_inner AND EXISTS "${_opforge_debug}")
  set(_opforge_is_inner TRUE)
  include("${_opforge_debug}")
endif()
foreach(_opforge_name prefix debug is_inner config if end cuda)
  unset(_opforge_${_opforge_name})
endforeach()
"#;
/// On a machine that has the toolkit in another place.
const FIND_CUDA: &str = r#"if(NOT EXISTS "${_opforge_cuda}")
  find_package(CUDAToolkit REQUIRED)
  set(_opforge_cuda "${CUDAToolkit_LIBRARY_DIR}")
endif()
"#;

pub(crate) fn files(package: &Package<'_>) -> Vec<(String, String)> {
    let name = file_name(package.name);
    let path = |suffix: &str| format!("lib/cmake/{name}/{name}Config{suffix}.cmake");
    let mut files = vec![(path(""), config(package, &format!("{DEBUG_DIRECTORY}/{}", path(""))))];
    files.extend(package.version.map(|version| (path("Version"), version_check(version))));
    files
}

fn config(package: &Package<'_>, inner: &str) -> String {
    let target = |name: &str| format!("{}::{}", identifier(package.name), identifier(name));
    let libraries = package.libraries.iter().filter(|library| library.kind != Kind::Module);
    let mut text = String::from("# Written by opforge.\n");
    if let Some(first) = libraries.clone().next() {
        let _ = writeln!(text, "if(TARGET {} AND NOT _opforge_is_inner)\n  return()\nendif()", target(first.name));
    }
    text += &START.replace("@CONFIG@", inner);
    let mut families = IndexMap::<&str, Vec<String>>::new();
    for library in libraries {
        describe(library, &target, &mut text);
        if let Some(family) = library.family {
            families.entry(family).or_default().push(target(library.name));
        }
    }
    for (family, members) in families.into_iter().filter(|(family, members)| !members.contains(&target(family))) {
        declare(&mut text, &target(family), "INTERFACE");
        add(&mut text, &target(family), "LINK_LIBRARIES", members);
    }
    text + END
}

fn describe(library: &Library<'_>, target: &dyn Fn(&str) -> String, text: &mut String) {
    let name = target(library.name);
    let path = |path: &Utf8Path| {
        let start = if path.is_absolute() { "" } else { "${_opforge_prefix}/" };
        format!("{start}{}", escape(&path.as_str().replace('\\', "/")))
    };
    // A DLL that exports nothing has no import library, and so cannot be linked.
    let is_dll = library.file.as_ref().is_some_and(|file| file.extension() == Some("dll"));
    let file = library.file.as_ref().filter(|_| !is_dll || library.import_library.is_some());
    let kind = match (file, library.kind) {
        (None, _) => "INTERFACE",
        (_, Kind::Static) => "STATIC",
        _ => "SHARED",
    };
    declare(text, &name, kind);
    for (property, file) in [("LOCATION", file), ("IMPLIB", library.import_library.as_ref())] {
        if let Some(file) = file.map(|file| path(file)) {
            let _ = writeln!(
                text,
                "set_property(TARGET {name} PROPERTY IMPORTED_{property}${{_opforge_config}} \"{file}\")"
            );
        }
    }

    let include = path("include".into());
    let _ = writeln!(text, "if(EXISTS \"{include}\")");
    add(text, &name, "INCLUDE_DIRECTORIES", [include]);
    *text += "endif()\n";
    add(text, &name, "INCLUDE_DIRECTORIES", library.outside_include.iter().map(|directory| path(directory)));
    add(text, &name, "COMPILE_OPTIONS", library.flags.iter().map(|flag| escape(flag)));
    add(text, &name, "COMPILE_DEFINITIONS", library.defines.iter().map(|define| escape(define)));
    for (language, feature) in library.standards.iter().flat_map(|standard| features(standard)) {
        // An older CMake refuses the features of a language that the project does not use.
        let _ = writeln!(text, "if(CMAKE_{language}_COMPILER_LOADED OR NOT CMAKE_VERSION VERSION_LESS 3.22)");
        add(text, &name, "COMPILE_FEATURES", [feature]);
        *text += "endif()\n";
    }

    let runtime = &library.runtime;
    if let Some(directory) = &runtime.cuda_directory {
        let _ = write!(text, "set(_opforge_cuda \"{}\")\n{FIND_CUDA}", path(directory));
        add(text, &name, "LINK_DIRECTORIES", ["${_opforge_cuda}".to_owned()]);
    }
    let mut linked: Vec<String> = library.prebuilt.iter().map(|file| path(file)).collect();
    linked.extend(library.public.iter().map(|name| target(name)));
    linked.extend(library.private.iter().map(|name| format!("$<LINK_ONLY:{}>", target(name))));
    linked.extend(library.link_flags.iter().chain(&runtime.flags).map(|flag| escape(flag)));
    linked.extend(runtime.files.iter().map(|file| path(file)));
    linked.extend(runtime.libraries.iter().map(ToString::to_string));
    add(text, &name, "LINK_LIBRARIES", linked);
}

/// CMake's names for a minimum standard, each with its language.
fn features(standard: &str) -> Vec<(&'static str, String)> {
    let year = standard.trim_start_matches(|character: char| !character.is_ascii_digit());
    match (standard.contains("++"), year) {
        (true, "98" | "03") | (false, "89" | "90") => Vec::new(),
        (false, _) => vec![("C", format!("c_std_{year}"))],
        (true, "23" | "26") => vec![("CXX", format!("cxx_std_{year}"))],
        (true, _) => vec![("CXX", format!("cxx_std_{year}")), ("CUDA", format!("cuda_std_{year}"))],
    }
}

fn declare(text: &mut String, target: &str, kind: &str) {
    let _ = writeln!(text, "\nif(NOT TARGET {target})\n  add_library({target} {kind} IMPORTED)\nendif()");
}

/// Adds to what the target's users get, in the configurations that this file is for.
fn add(text: &mut String, target: &str, property: &str, values: impl IntoIterator<Item = String>) {
    let mut list = String::new();
    for value in values {
        let _ = write!(list, " \"${{_opforge_if}}{value}${{_opforge_end}}\"");
    }
    if !list.is_empty() {
        let _ = writeln!(text, "set_property(TARGET {target} APPEND PROPERTY INTERFACE_{property}{list})");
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

/// For use between double quotes, where it must neither become a list nor start or end a generator expression.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '$' if characters.peek() == Some(&'<') => escaped += "$<1:$>",
            '>' => escaped += "$<ANGLE-R>",
            '\\' | '"' | '$' | ';' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
