//! Looks inside built libraries with LLVM's and binutils' tools, which share no code with opforge.

use std::path::Path;
use std::process::Command;

use crate::Run;

fn inspect(program: &str, options: &[&str], path: &Path) -> String {
    Run::of(Command::new(program).args(options).arg(path)).expect(0).stdout
}

fn is_windows(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "dll" || extension == "exe")
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = names.map(str::to_owned).collect();
    names.sort();
    names
}

/// Mangled, and sorted.
pub fn exports(path: &Path) -> Vec<String> {
    match is_windows(path) {
        true => sorted(
            inspect("llvm-readobj", &["--coff-exports"], path)
                .lines()
                .filter_map(|line| line.trim().strip_prefix("Name: ")),
        ),
        false => sorted(inspect("nm", &["-D", "--defined-only", "-j"], path).lines()),
    }
}

/// The libraries that are loaded with it, sorted.
pub fn loads(path: &Path) -> Vec<String> {
    let (text, prefix) = (inspect("objdump", &["-p"], path), if is_windows(path) { "DLL Name:" } else { "NEEDED" });
    sorted(text.lines().filter_map(|line| line.trim().strip_prefix(prefix)).map(str::trim))
}

pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    std::fs::read(path).unwrap().windows(bytes.len()).any(|window| window == bytes)
}

/// The names in a directory, sorted.
pub fn listing(directory: &Path) -> Vec<String> {
    let names: Vec<String> =
        directory.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    sorted(names.iter().map(String::as_str))
}
