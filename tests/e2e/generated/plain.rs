//! Builds a program with the plain tools, as one library.

use std::path::{Path, PathBuf};

use super::program::{BASE, Entry, HOST, MAIN, Program, UTIL};
use crate::support::*;

/// Returns the executable and the host.
pub(super) fn build(program: &Program, project: &Project) -> [PathBuf; 2] {
    let directory = project.root.join("plain");
    std::fs::create_dir(&directory).unwrap();
    let tools = Tools { program, project, directory: &directory };
    tools.compile();

    // The static library is linked once, into the lowest library that uses it, and after that library's own objects.
    let is_in_base = program.util_users.contains(&BASE);
    let (mut base, mut base_exports) = (vec![BASE], program.base_exports.clone());
    let (mut host, mut host_exports) = (vec![HOST], vec!["api".to_owned()]);
    let (objects, exports) = if is_in_base { (&mut base, &mut base_exports) } else { (&mut host, &mut host_exports) };
    objects.push(UTIL);
    exports.push("next_id".to_owned());
    host.extend(program.ops_in_order());

    tools.link("base", &base, &base_exports, &[]);
    let host = tools.link("host", &host, &host_exports, &["base"]);
    let libraries: &[&str] = if program.entry == Entry::Linked { &["host", "base"] } else { &[] };
    [tools.link("app", &[MAIN], &[], libraries), host]
}

struct Tools<'a> {
    program: &'a Program,
    project: &'a Project,
    directory: &'a Path,
}

impl Tools<'_> {
    fn run(&self, tool: &str, arguments: &[String]) {
        Run::of(self.project.tool(tool).args(arguments).current_dir(self.directory)).expect(0);
    }

    fn compiler(&self, is_cxx: bool) -> &'static str {
        let names = match self.program.target {
            MSVC => ["clang-cl"; 2],
            MINGW => ["x86_64-w64-mingw32-gcc-posix", "x86_64-w64-mingw32-g++-posix"],
            _ if self.program.uses_clang => ["clang", "clang++"],
            _ => ["gcc", "g++"],
        };
        names[usize::from(is_cxx)]
    }

    fn compile(&self) {
        for is_cxx in [false, true] {
            let mut arguments = match (self.program.target, is_cxx) {
                (MSVC, false) => vec!["/MD"],
                (MSVC, true) => vec!["/MD", "/std:c++17"],
                (_, false) => vec!["-fPIC"],
                (_, true) => vec!["-fPIC", "-std=c++17"],
            };
            arguments.extend(["-DPLAIN", "-c"].iter().chain(&self.program.flags));
            let sources = self.program.sources.iter().filter(|source| source.is_cxx == is_cxx);
            let sources: Vec<String> = sources.map(|source| format!("../{}", source.path)).collect();
            if !sources.is_empty() {
                self.run(
                    self.compiler(is_cxx),
                    &[arguments.into_iter().map(str::to_owned).collect(), sources].concat(),
                );
            }
        }
    }

    /// With no `exports` it is an executable. The initialisers of `sources` run in their order.
    fn link(&self, name: &str, sources: &[usize], exports: &[String], libraries: &[&str]) -> PathBuf {
        let (target, is_library) = (self.program.target, !exports.is_empty());
        let object = |&source: &usize| {
            let path =
                Path::new(&self.program.sources[source].path).with_extension(if target == MSVC { "obj" } else { "o" });
            path.file_name().unwrap().to_str().unwrap().to_owned()
        };
        let mut arguments: Vec<String> = sources.iter().map(object).collect();
        let file = match (target, is_library) {
            (LINUX, true) => format!("lib{name}.so"),
            (LINUX, false) => name.to_owned(),
            (_, true) => format!("{name}.dll"),
            (_, false) => format!("{name}.exe"),
        };
        match target {
            MSVC => {
                arguments.extend([format!("/out:{file}"), "kernel32.lib".to_owned()]);
                arguments.extend(is_library.then(|| "/dll".to_owned()));
                arguments.extend(exports.iter().map(|name| format!("/export:{name}")));
                arguments.extend(libraries.iter().map(|name| format!("{name}.lib")));
            }
            MINGW => {
                // It runs the initialisers of the last object first.
                arguments.reverse();
                if is_library {
                    self.project.write(&format!("plain/{name}.def"), format!("EXPORTS\n{}", exports.join("\n")));
                    arguments.extend(["-shared".to_owned(), format!("{name}.def")]);
                }
                arguments.extend(libraries.iter().map(|name| format!("{name}.dll")));
                arguments.extend(["-static".to_owned(), "-o".to_owned(), file.clone()]);
            }
            _ => {
                if is_library {
                    self.project.write(
                        &format!("plain/{name}.map"),
                        format!("{{ global: {}; local: *; }};", exports.join("; ")),
                    );
                    arguments.extend(["-shared".to_owned(), format!("-Wl,--version-script={name}.map")]);
                }
                arguments.extend(["-Wl,-rpath,$ORIGIN,--no-as-needed", "-L.", "-o", &file].map(str::to_owned));
                arguments.extend(libraries.iter().map(|name| format!("-l{name}")));
                arguments.extend(self.program.link_flags.iter().cloned());
            }
        }
        self.run(if target == MSVC { "lld-link" } else { self.compiler(is_library) }, &arguments);
        self.directory.join(file)
    }
}
