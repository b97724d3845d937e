//! `opforge init`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use opforge::Error;

use crate::arguments::Options;
use crate::printing::{print, say, show};

pub(crate) fn run(options: &Options) -> Result<ExitCode, Error> {
    let existing = options.existing.open(&options.build(None));
    let pyproject = if existing.is_none() { opforge::draft_pyproject(".") } else { None };
    let draft = match existing {
        Some(existing) => existing.draft_manifest(".").map(|draft| (draft.manifest, draft.files, draft.left_out)),
        None => opforge::draft_manifest(".").map(|text| (text, Vec::new(), Vec::new())),
    };
    let (text, files, left_out) = draft.inspect_err(|error| show(error.diagnostics()))?;
    if !left_out.is_empty() {
        say(&format!("not carried over:\n- {}", left_out.join("\n- ")));
    }
    if options.dry_run {
        print(&text);
        if let Some(lines) = pyproject {
            say(&lines);
        }
        return Ok(ExitCode::SUCCESS);
    }
    // A copy that an earlier draft saved is as good as a new one.
    let mut files: Vec<_> =
        files.into_iter().filter(|(path, bytes)| fs::read(path).ok().as_ref() != Some(bytes)).collect();
    files.push(("opforge.toml".into(), text.into_bytes()));
    let (message, code) = match files.iter().rev().find(|(path, _)| path.symlink_metadata().is_ok()) {
        Some((path, _)) => (
            format!(
                "error: {} exists already\nhelp: `opforge init -n` prints a draft and leaves it alone",
                path.display()
            ),
            2,
        ),
        None => match files.iter().try_for_each(|(path, bytes)| create(path, bytes)) {
            Ok(()) => {
                let next = pyproject.as_deref().unwrap_or("then try `opforge check` and `opforge build`");
                (format!("wrote opforge.toml; read it, and {next}"), 0)
            }
            Err(message) => (message, 1),
        },
    };
    say(&message);
    Ok(ExitCode::from(code))
}

fn create(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::File::create_new(path));
    file.and_then(|mut file| file.write_all(bytes))
        .map_err(|error| format!("error: cannot write {}: {error}", path.display()))
}
