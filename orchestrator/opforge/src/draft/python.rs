//! Drafts a manifest for a Python package with native code, and the lines for its pyproject.toml.

use std::collections::BTreeMap;
use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_manifests::draft::{list, quoted};
use regex_lite::Regex;

use super::{each_template, is_op, patterns};

/// Directories whose sources are no part of the package.
const NOT_PACKAGED: [&str; 7] = ["test", "tests", "benchmark", "benchmarks", "docs", "examples", "third_party"];
/// Each toolkit, and the starts of the names of its headers.
const TOOLKITS: [(&str, &str); 4] =
    [("torch", "torch/|ATen/|c10/"), ("pybind11", "pybind11/"), ("nanobind", "nanobind/"), ("numpy", "numpy/")];
/// The extension of each GPU's sources, and the option that turns them on.
const GPUS: [(&str, &str); 2] = [("cu", "cuda"), ("sycl", "sycl")];

pub(super) struct Package<'a> {
    /// The text of each source and header.
    code: BTreeMap<&'a Utf8Path, String>,
    files: &'a [Utf8PathBuf],
    setup: String,
    pyproject: toml::Table,
    name: String,
    /// Relative to the root.
    directory: Option<&'a Utf8Path>,
}

struct Module<'a> {
    name: String,
    package: Option<String>,
    /// The one with its init function.
    source: Option<&'a Utf8Path>,
}

impl<'a> Package<'a> {
    /// `None` unless `root` holds a Python project whose native code uses Python or PyTorch.
    pub(super) fn find(root: &Utf8Path, files: &'a [Utf8PathBuf]) -> Option<Self> {
        let read = |path: &Utf8Path| {
            std::fs::read(root.join(path)).map(|bytes| opforge_base::text::decode(&bytes).into()).unwrap_or_default()
        };
        let (setup, pyproject): (String, String) = (read("setup.py".as_ref()), read("pyproject.toml".as_ref()));
        let pyproject: toml::Table = pyproject.parse().unwrap_or_default();
        let is_own = |path: &&Utf8Path| !path.iter().any(|part| NOT_PACKAGED.contains(&part));
        let own = files.iter().map(Utf8PathBuf::as_path).filter(is_own);
        let packages = own.clone().filter(|path| path.ends_with("__init__.py")).filter_map(Utf8Path::parent);
        let packages: Vec<&Utf8Path> = packages.filter(|directory| *directory != "").collect();
        if setup.is_empty() && pyproject.is_empty() && packages.is_empty() {
            return None;
        }

        let given = pyproject.get("project").and_then(|project| project.get("name")?.as_str());
        let given = given.or_else(|| capture(r#"setup\(\s*name\s*=\s*["']([\w.-]+)"#, &setup)).map(str::to_owned);
        let is_named =
            |directory: &&Utf8Path| given.as_deref().map(import_name) == directory.file_name().map(import_name);
        let directory =
            packages.iter().copied().min_by_key(|directory| (!is_named(directory), directory.iter().count()));
        let name = given.or_else(|| directory.unwrap_or(root).file_name().map(str::to_owned)).unwrap_or_default();

        let code = own.filter(|path| opforge_base::is_code(path.as_ref()) || is_cython(path));
        let code = code.map(|path| (path, read(path))).collect();
        let package = Self { code, files, setup, pyproject, name, directory };
        let has_cython = package.code.keys().any(|path| is_cython(path));
        (has_cython || package.includes("Python.h") || !package.toolkits().is_empty()).then_some(package)
    }

    /// `programs` are the sources with a `main`.
    pub(super) fn manifest(&self, all: &[&Utf8PathBuf], programs: &[&Utf8PathBuf], include: &[Utf8PathBuf]) -> String {
        let modules = self.modules();
        let is_own = |source: &&&Utf8PathBuf| {
            let is_from_cython = self.code.contains_key(source.with_extension("pyx").as_path());
            self.code.contains_key(source.as_path()) && !programs.contains(source) && !is_from_cython
        };
        let sources: Vec<&Utf8PathBuf> = all.iter().filter(is_own).copied().collect();
        let optional = self.optional_gpus(&sources);

        let mut text = String::new();
        if !optional.is_empty() {
            text += "[options]\n";
            for (_, option) in &optional {
                let _ = writeln!(text, "{option} = {{ default = false, announce = true }}");
            }
            text += "\n";
        }
        let toolkits = self.toolkits();
        let has_libraries = modules.len() > 1 || sources.iter().any(|source| is_op(source));
        let mut imports = toolkits.clone();
        imports.extend((has_libraries && !toolkits.contains(&"torch")).then_some("python"));
        for name in &imports {
            let _ = writeln!(text, "[import.{name}]\ntoolkit = \"{name}\"\n");
        }
        text += &self.defaults(&imports, include, &optional);

        let is_init = |source: &Utf8Path| modules.iter().any(|module| module.source == Some(source));
        let (ops, rest): (Vec<_>, Vec<_>) = sources.iter().copied().partition(|it| is_op(it) && !is_init(it));
        let listed = |sources: &[&Utf8PathBuf]| source_lines(sources, all, &optional);
        let mut deps = Vec::new();
        if !ops.is_empty() {
            let _ = writeln!(text, "[library.ops]\n{}each = {}\n", listed(&ops), quoted(each_template(&ops)));
            deps.push("ops");
        }
        let common: Vec<&Utf8PathBuf> = rest.iter().copied().filter(|source| !is_init(source)).collect();
        if modules.len() > 1 && !common.is_empty() {
            let _ = writeln!(text, "[library.common]\n{}", listed(&common));
            deps.push("common");
        }
        for module in &modules {
            let mut own = rest.clone();
            own.retain(|source| modules.len() == 1 || module.source == Some(source));
            text += &self.module_table(module, listed(&own), &deps);
        }
        format!("{}\n", text.trim_end())
    }

    /// What pyproject.toml must say, and what else is left to do.
    pub(super) fn advice(&self) -> String {
        let toolkits = self.toolkits();
        let mut requires = vec!["opforge"];
        requires.extend(toolkits.iter().filter(|name| **name != "torch"));
        requires.extend(self.code.keys().any(|path| is_cython(path)).then_some("cython"));
        let mut text = format!(
            "put these lines in pyproject.toml, in place of any [build-system] table:\n\n\
             [build-system]\nrequires = {}\nbuild-backend = \"opforge.build\"\n",
            list(requires.into_iter())
        );
        if !self.pyproject.contains_key("project") {
            let version = capture(r#"\bversion\s*=\s*["'](\d[\w.+]*)["']"#, &self.setup).unwrap_or("0.1.0");
            let _ = write!(text, "\n[project]\nname = {}\nversion = \"{version}\"\n", quoted(&self.name));
            text += if toolkits.contains(&"torch") { "dependencies = [\"torch\"]\n" } else { "" };
        }
        if let Some(directory) = self.directory {
            let is_in_place = directory.parent().is_some_and(|parent| parent == "" || parent == "src");
            if !is_in_place || directory.file_name().map(import_name) != Some(import_name(&self.name)) {
                let _ = write!(text, "\n[tool.opforge]\npackages = [{}]\n", quoted(directory.as_str()));
            }
        }

        text += "\nthen run `pip install --no-build-isolation .`";
        if !self.setup.is_empty() {
            text += "\nnote: setup.py is no longer run, so carry over its flags, defines and dependencies";
        }
        if toolkits.contains(&"nanobind") {
            text += "\nnote: nanobind's own code comes from a source of yours that holds `#include <nb_combined.cpp>`";
        }
        for Module { name, .. } in self.modules().iter().filter(|module| module.source.is_none()) {
            let _ = write!(text, "\nnote: no source seems to define the module's init function, `PyInit_{name}`");
        }
        text
    }

    fn defaults(&self, imports: &[&str], include: &[Utf8PathBuf], optional: &[(&str, &str)]) -> String {
        let mut lines = String::new();
        if imports.is_empty() && include.is_empty() && optional.is_empty() {
            return lines;
        }
        if !imports.contains(&"torch") {
            lines += "std = \"c++17\"\n";
        }
        if !imports.is_empty() {
            let _ = writeln!(lines, "deps = {}", list(imports.iter().copied()));
        }
        if !include.is_empty() {
            let _ = writeln!(lines, "include = {}", super::include_list(include));
        }
        for (_, option) in optional.iter().filter(|(_, option)| self.mentions(&macro_of(option))) {
            let _ = writeln!(lines, "when.{option}.defines = [\"{}\"]", macro_of(option));
        }
        format!("[defaults]\n{lines}\n")
    }

    fn module_table(&self, module: &Module<'_>, mut sources: String, deps: &[&str]) -> String {
        let Module { name, package, source } = module;
        let mut text = String::new();
        if let Some(source) = source.filter(|source| is_cython(source)) {
            let is_cxx = capture(r"(?m)^#\s*distutils:\s*language\s*=\s*(c\+\+)", &self.code[source]).is_some();
            let output = format!("{name}.{}", if is_cxx { "cpp" } else { "c" });
            let out = format!("{{{{out}}}}/{output}");
            let command = ["cython", "-3"].into_iter().chain(is_cxx.then_some("--cplus"));
            let command = list(command.chain([source.as_str(), "-o", &out]));
            let inputs = list([source.as_str()].into_iter().chain(self.declarations()));
            let _ = writeln!(text, "[generate.cython-{name}]\ncommand = {command}\ninputs = {inputs}");
            let _ = writeln!(text, "outputs = [\"{output}\"]\n");
            let generated = format!("\"{{{{cython-{name}}}}}/{output}\"");
            sources = match sources.strip_prefix("sources = [") {
                Some(rest) => format!("sources = [{generated}, {rest}"),
                None => format!("sources = [{generated}]\n{sources}"),
            };
        }
        let _ = writeln!(text, "[library.{name}]\nkind = \"python\"");
        if let Some(package) = package {
            let _ = writeln!(text, "package = {}", quoted(package));
        }
        if let Some(minor) = capture(r#"py_limited_api["']?\s*[:=]\s*["']cp3(\d+)"#, &self.setup) {
            let _ = writeln!(text, "abi3 = \"3.{minor}\"");
        }
        text += &sources;
        if !deps.is_empty() {
            let _ = writeln!(text, "deps = {}", list(deps.iter().copied()));
        }
        text + "\n"
    }

    /// One for each init function, and at least one.
    fn modules(&self) -> Vec<Module<'a>> {
        // As in `CUDAExtension(name="pkg._C", …)`, or `f"{library}._C"`.
        let call = Regex::new(r#"(?i)extension\(\s*(?:name\s*=\s*)?f?["']([\w.{}]*\w)["']"#).expect("it is valid");
        let declared: Vec<&str> = call.captures_iter(&self.setup).filter_map(|it| Some(it.get(1)?.as_str())).collect();
        let last = |dotted: &str| dotted.rsplit('.').next().unwrap_or("").to_owned();
        let usual = declared.first().map_or("_C".to_owned(), |dotted| last(dotted));

        let mut found: BTreeMap<String, Option<&'a Utf8Path>> = BTreeMap::new();
        for (&path, text) in self.code.iter().filter(|(path, _)| !opforge_base::is_header(path)) {
            let init = r"(?:\bPyInit_|\b(?:PYBIND11_MODULE|NB_MODULE|REGISTER_EXTENSION)\s*\(\s*)(\w+)";
            match if is_cython(path) { path.file_stem() } else { capture(init, text) } {
                Some("TORCH_EXTENSION_NAME") => _ = found.insert(usual.clone(), Some(path)),
                // A .pyx file sorts after the C that was made of it, and takes its place.
                Some(name) => _ = found.insert(name.to_owned(), Some(path)),
                None => {}
            }
        }
        if found.is_empty() {
            found.insert(usual, None);
        }

        let own = self.directory.and_then(Utf8Path::file_name).map(str::to_owned);
        let module = |(name, source): (String, Option<&'a Utf8Path>)| {
            let package = match declared.iter().find(|dotted| last(dotted) == name && !dotted.contains('{')) {
                Some(dotted) => dotted.rsplit_once('.').map(|(package, _)| package.to_owned()),
                None => source.filter(|it| is_cython(it)).and_then(|it| self.package_of(it)).or(own.clone()),
            };
            Module { name, package, source }
        };
        found.into_iter().map(module).collect()
    }

    /// The package that a file lies in.
    fn package_of(&self, file: &Utf8Path) -> Option<String> {
        let inside =
            file.parent().filter(|parent| self.directory.is_some_and(|directory| parent.starts_with(directory)))?;
        Some(inside.strip_prefix(self.directory?.parent()?).ok()?.as_str().replace('/', "."))
    }

    /// Cython's headers.
    fn declarations(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|file| matches!(file.extension(), Some("pxd" | "pxi"))).map(|file| file.as_str())
    }

    /// Those without whose sources the rest still links: they register themselves, or are used behind a macro.
    fn optional_gpus(&self, sources: &[&Utf8PathBuf]) -> Vec<(&'static str, &'static str)> {
        let is_optional = |(extension, option): &(&str, &str)| {
            let own: Vec<_> = sources.iter().filter(|source| source.extension() == Some(extension)).collect();
            let register = own.iter().all(|source| self.code[source.as_path()].contains("TORCH_LIBRARY_IMPL"));
            !own.is_empty() && own.len() < sources.len() && (register || self.mentions(&macro_of(option)))
        };
        GPUS.into_iter().filter(is_optional).collect()
    }

    fn toolkits(&self) -> Vec<&'static str> {
        let used = TOOLKITS.into_iter().filter(|(_, headers)| self.includes(headers));
        let mut names: Vec<&str> = used.map(|(name, _)| name).collect();
        // PyTorch brings the pybind11 that it was built with.
        if names.contains(&"torch") {
            names.retain(|name| *name != "pybind11");
        }
        names
    }

    fn includes(&self, headers: &str) -> bool {
        let directive = Regex::new(&format!(r#"#\s*include\s*[<"](?:{headers})"#)).expect("it is valid");
        self.code.values().any(|text| directive.is_match(text))
    }

    fn mentions(&self, word: &str) -> bool {
        self.code.values().any(|text| text.contains(word))
    }
}

/// The key `sources`, with those of an optional GPU behind its condition.
fn source_lines(sources: &[&Utf8PathBuf], all: &[&Utf8PathBuf], optional: &[(&str, &str)]) -> String {
    let mut groups = BTreeMap::<Option<&str>, Vec<&Utf8PathBuf>>::new();
    for source in sources {
        let gpu = optional.iter().find(|(extension, _)| source.extension() == Some(extension));
        groups.entry(gpu.map(|(_, option)| *option)).or_default().push(source);
    }
    let mut text = String::new();
    for (option, sources) in groups {
        let condition = option.map_or(String::new(), |option| format!("when.{option}."));
        let _ = writeln!(text, "{condition}sources = {}", list(patterns(&sources, all).iter().map(String::as_str)));
    }
    text
}

fn macro_of(option: &str) -> String {
    format!("WITH_{}", option.to_uppercase())
}

fn is_cython(path: &Utf8Path) -> bool {
    path.extension() == Some("pyx")
}

fn import_name(project: &str) -> String {
    project.to_lowercase().replace(['-', '.'], "_")
}

fn capture<'t>(pattern: &str, text: &'t str) -> Option<&'t str> {
    Some(Regex::new(pattern).expect("it is valid").captures(text)?.get(1)?.as_str())
}
