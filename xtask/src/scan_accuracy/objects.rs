//! The truth: what unoptimised objects define and leave undefined.

use crate::Result;
use opforge_scan::{Language, Macro, Source};
use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::{Command, Stdio};

/// Demangled names.
#[derive(Default)]
pub(super) struct Object {
    pub undefined: BTreeSet<String>,
    pub strong: BTreeSet<String>,
    pub weak: BTreeSet<String>,
}

/// `$CC` or `$CXX` with the source's options.
pub(super) fn compiler(source: &Source) -> Command {
    let (variable, name, standard) =
        if source.language == Language::C { ("CC", "gcc", "gnu17") } else { ("CXX", "g++", "c++17") };
    let mut command = Command::new(std::env::var_os(variable).unwrap_or(name.into()));
    command.arg(format!("-std={}", source.standard.as_deref().unwrap_or(standard))).args(["-O0", "-w"]);
    command.args(source.include.iter().map(|directory| format!("-I{}", directory.display())));
    command.args(source.macros.iter().map(|it| match it {
        Macro::Define(text) => format!("-D{text}"),
        Macro::Undefine(name) => format!("-U{name}"),
    }));
    command.arg(&source.path);
    command
}

/// `None` if it does not compile. The object is kept in `directory` until the source or its command changes.
pub(super) fn build(source: &Source, directory: &Path) -> Result<Option<Object>> {
    let mut command = compiler(source);
    let mut hasher = DefaultHasher::new();
    (format!("{command:?}"), fs::read(&source.path)?).hash(&mut hasher);
    let object = directory.join(format!("{:016x}.o", hasher.finish()));
    if !object.exists() {
        fs::create_dir_all(directory)?;
        let partial = object.with_extension("partial");
        let status = command.arg("-c").arg("-o").arg(&partial).stderr(Stdio::null()).status();
        if !status.map_err(|error| format!("{:?}: {error}", command.get_program()))?.success() {
            return Ok(None);
        }
        fs::rename(partial, &object)?;
    }
    let listing = Command::new("nm").args(["--demangle", "--extern-only"]).arg(&object).output()?;
    if !listing.status.success() {
        return Err(format!("nm cannot read {}", object.display()).into());
    }
    let mut symbols = Object::default();
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let Some((kind, name)) = line.get(17..).and_then(|rest| rest.split_once(' ')) else { continue };
        match kind {
            "U" | "w" | "v" => &mut symbols.undefined,
            "W" | "V" | "u" | "C" => &mut symbols.weak,
            _ => &mut symbols.strong,
        }
        .insert(name.to_owned());
    }
    Ok(Some(symbols))
}

/// A name without parameters, template arguments and ABI tags, which a demangler and the scanner spell differently.
pub(super) fn stem(name: &str) -> String {
    let (mut kept, mut depth) = (String::new(), 0);
    let name = name.replace("[abi:cxx11]", "").replace("(anonymous namespace)", "");
    for character in
        name.trim_start_matches("TLS init function for ").trim_start_matches("TLS wrapper function for ").chars()
    {
        match character {
            _ if kept.ends_with("operator") && depth == 0 => break,
            '(' if depth == 0 => break,
            '<' => depth += 1,
            '>' => depth -= 1,
            // What came before was a template's return type.
            ' ' if depth == 0 => kept.clear(),
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    kept
}
