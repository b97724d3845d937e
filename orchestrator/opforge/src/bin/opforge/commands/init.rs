//! `opforge init`.

use std::io::Write;
use std::process::ExitCode;

use opforge::Error;

use crate::arguments::Options;
use crate::printing::{print, show};

pub(crate) fn run(options: &Options) -> Result<ExitCode, Error> {
    let draft = match options.existing.open(&options.build(None)) {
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
