//! `opforge install`.

use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use opforge::{Build, Error};
use opforge_planner::scanned::some;

use crate::arguments::{MessageFormat, Options};
use crate::printing::{print, say};
use crate::{interruption, json, output};

pub(crate) fn run(build: Build, options: &Options, prefix: &Path) -> Result<ExitCode, Error> {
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
        say(&format!("installed {} under {}", some(files.len(), "file"), prefix.display()));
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
