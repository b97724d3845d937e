//! Learns which files outside the project a link will read.
//!
//! Their symbols come before any inferred provider, their contents belong in the link's inputs, and only when all of
//! them are known can a symbol be called unresolved before the linker has run.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::{Abi, Target};

use crate::intent::{Invocation, Product};
use crate::link_flags::{NamedSymbols, take_export_files};
use crate::probe::{self, Probes};
use crate::programs::on_path;
use crate::tool::{Tool, words};
use crate::tools::{gnu, gnu_link, msvc_link};
use crate::{Error, linker_script};

/// Options that define symbols, excuse missing ones or hide inputs.
const OPAQUE_GNU: &[&str] = &[
    "defsym",
    "wrap",
    "T",
    "script",
    "gc-sections",
    "unresolved-symbols",
    "warn-unresolved",
    "ignore-unresolved",
    "just-symbols",
    "allow-multiple",
    "noinhibit-exec",
];
const OPAQUE_MSVC: &[&str] = &["alternatename", "force", "def:", "export", "ltcg"];
/// Options of ld whose value is a file that is not an input.
const NOT_INPUTS: &[&str] =
    &["-o", "-plugin", "-dynamic-linker", "--dynamic-linker", "-Map", "--out-implib", "-soname", "-h"];

#[derive(Clone, Debug)]
pub struct LinkQuery {
    /// For a gcc-style driver, the command that shows the link; otherwise the linker with its arguments.
    invocation: Invocation,
    target: Target,
    directory: Utf8PathBuf,
    system_directories: Vec<Utf8PathBuf>,
    export_files: Vec<Utf8PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct LinkInputs {
    /// Objects, archives and shared libraries.
    pub libraries: Vec<Utf8PathBuf>,
    /// The linker itself, and its scripts.
    pub others: Vec<Utf8PathBuf>,
    /// Where a library was looked for in vain.
    pub absent: Vec<Utf8PathBuf>,
    /// Where libraries are looked for, in order.
    pub directories: Vec<Utf8PathBuf>,
    /// Something was not found or not understood, so only the linker can judge the link.
    pub opaque: bool,
    /// The user's version scripts or .def files, which the linker is not given as they are.
    pub export_files: Vec<Utf8PathBuf>,
    pub named: NamedSymbols,
    /// The user's flags refuse an undefined symbol even in a library.
    pub forbids_undefined: bool,
    /// What `/NODEFAULTLIB` names; an empty name stands for all.
    ignored: Vec<String>,
}

impl LinkQuery {
    pub(crate) fn new(
        linker: &Tool,
        target: Target,
        directory: &Utf8Path,
        product: Product,
        mut outside: Vec<String>,
    ) -> Self {
        let export_files = match product {
            Product::Executable => Vec::new(),
            _ => take_export_files(target.abi, &mut outside).iter().map(|path| directory.join(path)).collect(),
        };
        let (invocation, system_directories) = if target.abi == Abi::Msvc {
            (linker.invoke(outside, &[msvc_link::LINK_VARIABLES]), msvc_link::library_directories(linker))
        } else {
            // The option for the linker stands in for an input, without which the driver would not link.
            let mut arguments = words!["-###", "-Wl,--warn-once"];
            arguments.extend((product != Product::Executable).then(|| "-shared".to_owned()));
            arguments.extend(outside);
            let is_native = target == Target::host();
            let built_in =
                ["/usr/local/lib64", "/usr/local/lib"].into_iter().filter(|_| is_native).map(Utf8PathBuf::from);
            (linker.invoke(arguments, &[gnu::DRIVER_VARIABLES, gnu_link::LINK_VARIABLES]), built_in.collect())
        };
        Self { invocation, target, directory: directory.to_owned(), system_directories, export_files }
    }

    /// All that the answer depends on, beside the files that it names.
    pub fn identity(&self) -> String {
        let Invocation { argv, environment, .. } = &self.invocation;
        format!("{argv:?} {environment:?} {:?} {:?}", self.directory, self.export_files)
    }

    pub fn tools(&self) -> &[Utf8PathBuf] {
        &self.invocation.tools
    }

    pub(crate) fn run(&self, probes: &mut Probes) -> Result<LinkInputs, Error> {
        let mut inputs = LinkInputs { export_files: self.export_files.clone(), ..LinkInputs::default() };
        if self.target.abi == Abi::Msvc {
            self.read_msvc(&mut inputs);
            return Ok(inputs);
        }
        let shown = probes.show_link(&self.invocation, &self.directory)?;
        match probe::commands(&shown).last().as_deref() {
            Some([linker, arguments @ ..]) => {
                inputs.others.extend(real_linker(linker, arguments, &shown));
                self.read_gnu(arguments, &mut inputs);
            }
            _ => inputs.opaque = true,
        }
        Ok(inputs)
    }

    fn read_gnu(&self, arguments: &[String], inputs: &mut LinkInputs) {
        let with_previous = || std::iter::once("").chain(arguments.iter().map(String::as_str)).zip(arguments);
        let value_of = |option: &str, previous: &str, argument: &'_ str| -> Option<String> {
            if previous == option {
                Some(argument.to_owned())
            } else {
                argument.strip_prefix(option).filter(|rest| !rest.is_empty()).map(str::to_owned)
            }
        };
        let directories = with_previous().filter_map(|(previous, argument)| value_of("-L", previous, argument));
        inputs.directories = directories
            .map(|directory| self.directory.join(directory))
            .chain(self.system_directories.clone())
            .collect();
        inputs.named = NamedSymbols::of_gnu(arguments);
        let (mut only_static, mut pushed) = (false, Vec::new());
        for (previous, argument) in with_previous() {
            let option = argument.trim_start_matches('-');
            if let Some(name) = value_of("-l", previous, argument) {
                self.find_gnu(&name, only_static, inputs, 0);
            } else if argument.starts_with('-') {
                match option {
                    "Bstatic" | "static" | "dn" | "non_shared" => only_static = true,
                    "Bdynamic" | "dy" | "call_shared" => only_static = false,
                    "push-state" => pushed.push(only_static),
                    "pop-state" => only_static = pushed.pop().unwrap_or(only_static),
                    "no-undefined" | "zdefs" => inputs.forbids_undefined = true,
                    _ => {}
                }
                inputs.opaque |= OPAQUE_GNU.iter().any(|opaque| option.starts_with(opaque));
                let script = ["version-script=", "script=", "dynamic-list=", "T"]
                    .iter()
                    .find_map(|name| option.strip_prefix(name));
                inputs.others.extend(script.map(|path| self.directory.join(path)).filter(|path| path.is_file()));
            } else if previous == "-z" {
                inputs.opaque |= ["undefs", "muldefs"].contains(&option);
                inputs.forbids_undefined |= option == "defs";
            } else if ["--version-script", "--dynamic-list", "-T", "--script"].contains(&previous)
                || argument.starts_with('@')
            {
                inputs.opaque |= argument.starts_with('@');
                inputs
                    .others
                    .extend(Some(self.directory.join(argument.trim_start_matches('@'))).filter(|path| path.is_file()));
            } else if !NOT_INPUTS.contains(&previous) && self.directory.join(argument).is_file() {
                self.add_gnu(self.directory.join(argument), inputs, 0);
            }
        }
    }

    fn find_gnu(&self, name: &str, only_static: bool, inputs: &mut LinkInputs, depth: usize) {
        let names = match (name.strip_prefix(':'), self.target.abi, only_static) {
            (Some(file), ..) => words![file],
            (_, _, true) => words![format!("lib{name}.a")],
            (_, Abi::Linux, _) => words![format!("lib{name}.so"), format!("lib{name}.a")],
            _ => ["lib*.dll.a", "*.dll.a", "lib*.a", "*.lib", "lib*.dll", "*.dll"]
                .map(|form| form.replace('*', name))
                .to_vec(),
        };
        if let Some(path) = inputs.search(&names) {
            self.add_gnu(path, inputs, depth);
        }
    }

    /// A library may be a script that names others, as libc.so is.
    fn add_gnu(&self, path: Utf8PathBuf, inputs: &mut LinkInputs, depth: usize) {
        if inputs.libraries.contains(&path) || inputs.others.contains(&path) {
            return;
        }
        let Some(script) = linker_script::text(&path) else { return inputs.libraries.push(path) };
        let directory = path.parent().unwrap_or(&path).to_owned();
        inputs.others.push(path);
        let Some(names) = linker_script::inputs(&script).filter(|_| depth < 8) else { return inputs.opaque = true };
        for name in names {
            match name.strip_prefix("-l") {
                Some(name) => self.find_gnu(name, false, inputs, depth + 1),
                None if directory.join(&name).is_file() => self.add_gnu(directory.join(name), inputs, depth + 1),
                None => self.find_gnu(&format!(":{name}"), false, inputs, depth + 1),
            }
        }
    }

    fn read_msvc(&self, inputs: &mut LinkInputs) {
        let arguments = &self.invocation.argv[1..];
        let option = |argument: &str| {
            argument.strip_prefix(['/', '-']).filter(|_| !Utf8Path::new(argument).is_file()).map(str::to_owned)
        };
        let value = |argument: &str, name: &str| {
            let option = option(argument)?;
            let (own, value) = option.split_once(':').unwrap_or((&option, ""));
            own.eq_ignore_ascii_case(name).then(|| value.to_owned())
        };
        let values = |name: &'static str| arguments.iter().filter_map(move |argument| value(argument, name));
        let directories = values("LIBPATH").map(Utf8PathBuf::from).chain(self.system_directories.clone());
        inputs.directories = [self.directory.clone()]
            .into_iter()
            .chain(directories.map(|directory| self.directory.join(directory)))
            .collect();
        inputs.named = NamedSymbols::of_msvc(arguments);
        inputs.ignored = values("NODEFAULTLIB").map(|name| bare_name(&name)).collect();
        inputs.opaque =
            self.invocation.environment.iter().any(|(name, value)| name.contains("LINK") && value.is_some());
        for argument in arguments {
            match option(argument) {
                Some(option) => {
                    inputs.opaque |= OPAQUE_MSVC.iter().any(|opaque| option.to_lowercase().starts_with(opaque))
                }
                None => inputs.add_msvc(argument),
            }
        }
        for name in values("WHOLEARCHIVE").filter(|name| !name.is_empty()) {
            inputs.add_msvc(&name);
        }
        for name in values("DEFAULTLIB") {
            inputs.add_default_library(&name);
        }
    }
}

impl LinkInputs {
    /// Adds a library that an object names with `/DEFAULTLIB`.
    pub fn add_default_library(&mut self, name: &str) {
        if !self.ignored.iter().any(|ignored| ignored.is_empty() || *ignored == bare_name(name)) {
            self.add_msvc(&if Utf8Path::new(name).extension().is_some() {
                name.to_owned()
            } else {
                format!("{name}.lib")
            });
        }
    }

    fn add_msvc(&mut self, name: &str) {
        let mut names = words![name, name.to_lowercase()];
        names.dedup();
        if let Some(path) = self.search(&names).filter(|path| !self.libraries.contains(path)) {
            self.libraries.push(path);
        }
    }

    fn search(&mut self, names: &[String]) -> Option<Utf8PathBuf> {
        for path in self.directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name))) {
            if path.is_file() {
                return Some(path);
            }
            self.absent.push(path);
        }
        self.opaque = true;
        None
    }
}

fn bare_name(library: &str) -> String {
    library.to_lowercase().trim_end_matches(".lib").to_owned()
}

/// gcc shows only its wrapper collect2, which looks for ld in the compiler's directories and then on PATH.
fn real_linker(shown: &str, arguments: &[String], text: &str) -> Option<Utf8PathBuf> {
    if !Utf8Path::new(shown).file_stem()?.starts_with("collect2") {
        return on_path(shown);
    }
    let chosen = arguments.iter().rev().find_map(|argument| argument.strip_prefix("-fuse-ld="));
    let name = chosen.map_or("ld".to_owned(), |flavor| format!("ld.{flavor}"));
    let field = |prefix: &str| text.lines().find_map(|line| line.strip_prefix(prefix)).unwrap_or("");
    let own =
        std::env::split_paths(field("COMPILER_PATH=")).filter_map(|directory| on_path(directory.join(&name).to_str()?));
    own.chain(on_path(&format!("{}-{name}", field("Target: ")))).chain(on_path(&name)).next()
}
