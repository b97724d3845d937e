//! The tools that only Windows has: `wincodepage` and `msvc`.

use std::env;

use opforge_engine::{LocalExecutor, TaskId};

use super::Arguments;
use crate::error::{Error, Result, reason, show};
use crate::options::Options;
use crate::paths::{HOST, to_os, to_path};
use crate::show_includes;
use crate::status::print;

pub(super) fn code_page(options: &Options) -> Result<i32> {
    print(if options.operands.is_empty() { "Build file encoding: UTF-8\n" } else { "usage: ninja -t wincodepage\n" });
    Ok((!options.operands.is_empty()).into())
}

/// Runs a command with the environment of a file, as GN has it do.
pub(super) fn msvc(options: &Options) -> Result<i32> {
    const USAGE: &str = "usage: ninja -t msvc [options] -- cl.exe /showIncludes /otherArgs
options:
  -e ENVFILE load environment block from ENVFILE as environment
  -o FILE    write output dependency information to FILE.d
  -p STRING  localized prefix of msvc's /showIncludes output
";
    let Some(arguments) = Arguments::read(options, "e:o:p:h", &[("help", 'h')], USAGE) else { return Ok(0) };
    if arguments.operands.is_empty() {
        return Err(Error::fatal("expected command line to end with \" -- command args\""));
    }
    if let Some(file) = arguments.value('e') {
        let unread = |error| Error::fatal(format!("couldn't open {}: {}", show(file), reason(&error)));
        let block = std::fs::read(to_path(file)).map_err(unread)?;
        let is_name = |name: &str| !name.is_empty() && !name.contains('=');
        // SAFETY: Windows guards the environment with a lock.
        unsafe {
            for (name, _) in env::vars_os().filter(|(name, _)| is_name(&name.to_string_lossy())) {
                env::remove_var(name);
            }
            for (name, value) in
                show(&block).split('\0').filter_map(|entry| entry.split_once('=')).filter(|pair| is_name(pair.0))
            {
                env::set_var(name, value);
            }
        }
    }
    let mut line = Vec::new();
    for word in &arguments.operands {
        if word.is_empty() {
            line.extend(b"\"\"")
        } else {
            HOST.quote(word, &mut line)
        };
        line.push(b' ');
    }
    let executor = LocalExecutor::new(None);
    let ending = executor.start_line(TaskId(0), &to_os(&line), false).and_then(|line| executor.finish_line(line));
    let (status, mut exit) = ending.map_err(|error| Error::fatal(format!("CreateProcess: {}", reason(&error))))?;
    executor.release();
    if let Some(object) = arguments.value('o') {
        let headers;
        (headers, exit.output) = show_includes::split(&exit.output, arguments.value('p').unwrap_or_default());
        let names: String = headers.iter().map(|header| format!(" {}", show(header).replace(' ', "\\ "))).collect();
        let (object, depfile) = (show(object), format!("{}.d", show(object)));
        std::fs::write(&depfile, format!("{object}:{names}\n")).map_err(|error| Error::of(depfile, &error))?;
    }
    print(exit.output);
    Ok(status.code().unwrap_or(1))
}
