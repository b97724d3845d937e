//! `install`, `clean`, `doctor`, `init`, and what shells and editors want.

use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use clap::CommandFactory;
use opforge::{Build, Error};

use crate::arguments::{Arguments, MessageFormat, Options};
use crate::human::some;
use crate::inspect::{print, show};
use crate::{interruption, json, output};

pub(crate) fn install(build: Build, options: &Options, prefix: &Path) -> Result<ExitCode, Error> {
    let (mut output, prefix) = (output(options), staged(prefix));
    let result = build.cancel_on(interruption()).install_with(&prefix, |event| output.event(event));
    let files = result.as_deref().unwrap_or_default();
    for file in files {
        match options.message_format {
            MessageFormat::Json => {
                json::write(serde_json::json!({ "event": "installed", "path": file.to_string_lossy() }))
            }
            _ if options.dry_run || options.verbose => print(&format!("install {}", file.display())),
            _ => {}
        }
    }
    output.finish(result.as_ref().err());
    if options.message_format == MessageFormat::Human && result.is_ok() && !options.dry_run {
        let _ = writeln!(std::io::stderr(), "installed {} under {}", some(files.len(), "file"), prefix.display());
    }
    result.map(|_| ExitCode::SUCCESS)
}

/// The prefix under `DESTDIR`, as packagers stage it.
fn staged(prefix: &Path) -> PathBuf {
    let Some(stage) = std::env::var_os("DESTDIR").filter(|stage| !stage.is_empty()) else { return prefix.to_owned() };
    let absolute = std::path::absolute(prefix).unwrap_or_else(|_| prefix.to_owned());
    let below_root = absolute.components().filter(|part| !matches!(part, Component::Prefix(_) | Component::RootDir));
    Path::new(&stage).join(below_root.collect::<PathBuf>())
}

pub(crate) fn clean(build: &Build) -> Result<ExitCode, Error> {
    build.clean().inspect_err(|error| show(error.diagnostics())).map(|()| ExitCode::SUCCESS)
}

/// A missing GPU toolkit is no failure, since many projects need neither.
pub(crate) fn doctor(build: &Build, options: &Options) -> Result<ExitCode, Error> {
    let tools = build.tools().inspect_err(|error| show(error.diagnostics()))?;
    let is_well = tools.iter().all(|tool| {
        tool.problem.is_none() || tool.path.is_none() && ["SYCL", "CUDA", "HIP"].contains(&tool.role.as_str())
    });
    for tool in &tools {
        let path = tool.path.as_ref().map(|path| path.to_string_lossy());
        let (message, help) = tool.problem.as_ref().map(|problem| (&problem.message, problem.help.as_ref())).unzip();
        if options.message_format == MessageFormat::Json {
            json::write(
                serde_json::json!({ "event": "tool", "role": tool.role, "path": path, "version": tool.version, "message": message, "help": help }),
            );
            continue;
        }
        print(&format!("{:<9} {}", tool.role, path.unwrap_or("not found".into())));
        let help = help.flatten().map(|help| format!("help: {help}"));
        tool.version.iter().chain(message).chain(&help).for_each(|line| print(&format!("{:<9} {line}", "")));
    }
    if options.message_format == MessageFormat::Json {
        json::finished(is_well);
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(crate) fn init(options: &Options) -> Result<ExitCode, Error> {
    let draft = match options.foreign.existing(&options.build(None)) {
        Some(existing) => existing.draft_manifest(".").map(|draft| (draft.manifest, draft.left_out)),
        None => opforge::draft_manifest(".").map(|text| (text, Vec::new())),
    };
    let (text, left_out) = draft.inspect_err(|error| show(error.diagnostics()))?;
    if !left_out.is_empty() {
        let _ = writeln!(std::io::stderr(), "not carried over:\n- {}", left_out.join("\n- "));
    }
    if options.dry_run {
        print(&text);
        return Ok(ExitCode::SUCCESS);
    }
    let (message, code) = match std::fs::File::create_new("opforge.toml")
        .and_then(|mut file| file.write_all(text.as_bytes()))
    {
        Ok(()) => ("wrote opforge.toml; read it, and then try `opforge check` and `opforge build`".to_owned(), 0),
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => (
            "error: opforge.toml exists already\nhelp: `opforge init -n` prints a draft and leaves it alone".to_owned(),
            2,
        ),
        Err(error) => (format!("error: cannot write opforge.toml: {error}"), 1),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    Ok(ExitCode::from(code))
}

pub(crate) fn completions(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "opforge", &mut script);
    print(&String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}

pub(crate) fn schema() -> ExitCode {
    print(&opforge::manifest_schema());
    ExitCode::SUCCESS
}
