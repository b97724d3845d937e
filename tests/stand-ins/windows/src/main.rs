//! cl, link, lib and vswhere as Windows programs, by the name that this one is copied to. The Windows builds of
//! clang-cl, lld-link and llvm-lib inside zig.exe do the work, and are what their own names lead to.

mod cl;
mod command_line;

use std::io::Write;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

use command_line::CommandLine;

const ZIG: &str = r"C:\zig\zig.exe";

fn main() {
    let program = std::env::current_exe().unwrap();
    let line = CommandLine::own();
    let status = match program.file_stem().unwrap().to_str().unwrap().to_lowercase().as_str() {
        "vswhere" => vswhere(&program),
        "cl" => cl::run(&program, line.expanded()),
        "link" => link(line.expanded()),
        "lib" => lib(line.expanded()),
        "clang-cl" | "icx-cl" => zig("clang --driver-mode=cl", &line.0),
        "lld-link" => zig("lld-link", &line.0),
        "llvm-lib" => zig("lib", &line.0),
        other => panic!("there is no stand-in for {other}"),
    };
    std::process::exit(status);
}

fn zig(tool: &str, arguments: &str) -> i32 {
    Command::new(ZIG).raw_arg(tool).raw_arg(arguments).status().unwrap().code().unwrap()
}

/// Prints the instance that is described beside it.
fn vswhere(program: &Path) -> i32 {
    print!("{}", std::fs::read_to_string(program.with_extension("txt")).unwrap());
    0
}

fn banner(what: &str) -> i32 {
    eprintln!("Stand-in for the Microsoft (R) {what} for x64");
    0
}

/// An .exp file is here a copy of the .def file that it was made from.
fn link(line: CommandLine) -> i32 {
    let mut words = line.words();
    if words.is_empty() {
        return banner("Incremental Linker Version 14.40");
    }
    if let Ok(failure) = std::env::var("STAND_IN_FAILURE") {
        // Each character stands for one byte, which no variable could hold otherwise.
        let bytes: Vec<u8> = failure.chars().map(|character| character as u8).collect();
        std::io::stdout().write_all(&bytes).and_then(|()| std::io::stdout().flush()).unwrap();
        return 1;
    }
    if let Some(file) = words.iter_mut().find(|word| word.trim_matches('"').ends_with(".exp")) {
        *file = format!("/DEF:{file} /NOIMPLIB");
    }
    CommandLine(words.join(" ")).give_to("lld-link")
}

fn lib(line: CommandLine) -> i32 {
    let mut words = line.words();
    if words.is_empty() {
        return banner("Library Manager Version 14.40");
    }
    if let (Some(definitions), Some(output)) = (line.value("/DEF:"), line.value("/OUT:")) {
        std::fs::copy(definitions, Path::new(&output).with_extension("exp")).unwrap();
    }
    words.retain(|word| !["/Brepro", "/NAME:"].iter().any(|unknown| word.trim_matches('"').starts_with(unknown)));
    CommandLine(words.join(" ")).give_to("lib")
}
