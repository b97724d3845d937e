//! Reads from CMake's file API what a package adds to a program's compiles and link.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::command_line::Shell;
use crate::flags;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Usage {
    /// Empty if the package gives none.
    pub version: String,
    /// Of its configuration file. It is not absolute for a package that a find module found.
    pub directory: Utf8PathBuf,
    /// It, and those that it depends on.
    pub packages: Vec<String>,
    pub include: Vec<Utf8PathBuf>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub c_flags: Vec<String>,
    pub cxx_flags: Vec<String>,
    pub standards: Vec<String>,
    /// Files and flags, in order.
    pub link: Vec<String>,
    /// The scripts that ran, but for CMake's own.
    pub read: Vec<Utf8PathBuf>,
}

pub(super) fn request(build: &Utf8Path) -> std::io::Result<()> {
    let directory = build.join(".cmake/api/v1/query");
    std::fs::create_dir_all(&directory)?;
    ["codemodel-v2", "cmakeFiles-v1"].iter().try_for_each(|name| std::fs::write(directory.join(name), ""))
}

pub(super) fn read(source: &Utf8Path, build: &Utf8Path) -> Result<Usage, String> {
    let [with, without, files] =
        ["target-opforge-with-", "target-opforge-without-", "cmakeFiles-v1-"].map(|start| reply(build, start));
    let (with, without, files) = (with?, without?, files?);
    let found = std::fs::read_to_string(build.join("found.txt")).unwrap_or_default();
    let mut lines = found.lines();
    let mut usage = Usage {
        version: lines.next().unwrap_or("").to_owned(),
        directory: lines.next().unwrap_or("").into(),
        packages: lines.next().into_iter().flat_map(|list| list.split(';')).map(str::to_owned).collect(),
        link: added(words(&with["link"]["commandFragments"]), words(&without["link"]["commandFragments"])),
        ..Usage::default()
    };

    let (cxx, c) = (group(&with, "CXX"), group(&with, "C"));
    usage.include = texts(&cxx["includes"], "path").map(Utf8PathBuf::from).collect();
    usage.defines = texts(&cxx["defines"], "define").map(str::to_owned).collect();
    let [cxx_flags, c_flags] = ["CXX", "C"].map(|language| {
        let [with, without] =
            [&with, &without].map(|target| words(&group(target, language)["compileCommandFragments"]));
        let mut flags = added(with, without);
        flags.retain(|flag| !["-std=", "-std:", "/std:"].iter().any(|start| flag.starts_with(start)));
        flags
    });
    let has = |list: &[String], flag: &[String]| flags::route(list).any(|(_, own)| own == flag);
    for (_, flag) in flags::route(&cxx_flags) {
        if has(&c_flags, flag) { &mut usage.flags } else { &mut usage.cxx_flags }.extend_from_slice(flag);
    }
    for (_, flag) in flags::route(&c_flags).filter(|(_, flag)| !has(&cxx_flags, flag)) {
        usage.c_flags.extend_from_slice(flag);
    }
    for (group, prefix, oldest) in [(c, "c", "90"), (cxx, "c++", "98")] {
        let standard = group["languageStandard"]["standard"].as_str().filter(|standard| *standard != oldest);
        usage.standards.extend(standard.map(|standard| format!("{prefix}{standard}")));
    }

    for path in texts(&with["sources"], "path").map(Utf8Path::new).filter(|path| path.is_absolute()) {
        if matches!(path.extension(), Some("o" | "obj")) {
            usage.link.insert(0, path.to_string());
        } else if !path.starts_with(source) && crate::Language::of_file(path).is_some() {
            return Err(format!("the package has its users compile {path}, which an import cannot do"));
        }
    }
    let scripts = items(&files["inputs"]).filter(|input| input["isExternal"] == true && input["isCMake"] != true);
    usage.read = scripts.filter_map(|input| input["path"].as_str()).map(Utf8PathBuf::from).collect();
    Ok(usage)
}

/// The one reply whose name starts so. The build directory is new, so there are no older ones.
fn reply(build: &Utf8Path, start: &str) -> Result<Value, String> {
    let mut entries = build.join(".cmake/api/v1/reply").read_dir_utf8().into_iter().flatten().flatten();
    let bytes = entries.find(|entry| entry.file_name().starts_with(start)).and_then(|it| std::fs::read(it.path()).ok());
    bytes
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .ok_or_else(|| "CMake did not describe the package".to_owned())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts<'a>(list: &'a Value, key: &'a str) -> impl Iterator<Item = &'a str> {
    items(list).filter_map(move |item| item[key].as_str())
}

fn group<'a>(target: &'a Value, language: &str) -> &'a Value {
    items(&target["compileGroups"]).find(|group| group["language"] == language).unwrap_or(&Value::Null)
}

/// Fragments are quoted for this machine's shell.
fn words(fragments: &Value) -> Vec<String> {
    texts(fragments, "fragment").flat_map(|text| Shell::HOST.arguments(text)).collect()
}

/// `with`, less one of each word that is there `without` the package.
fn added(mut with: Vec<String>, without: Vec<String>) -> Vec<String> {
    for word in without {
        if let Some(index) = with.iter().position(|own| *own == word) {
            with.remove(index);
        }
    }
    with
}
