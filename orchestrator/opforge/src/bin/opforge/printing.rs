//! Writes to the terminal and to the files that commands are asked for.

use std::io::Write;
use std::path::Path;

use opforge::Diagnostic;

pub(crate) fn show<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        let _ = writeln!(std::io::stderr(), "{}\n", diagnostic.render(console::colors_enabled_stderr()));
    }
}

pub(crate) fn print(text: &str) {
    write_out(&format!("{}\n", text.trim_end()));
}

/// Ends the process if the text is lost, as on a full disk. A reader that has gone away, such as `head`, is no error.
pub(crate) fn write_out(text: &str) {
    let mut stdout = std::io::stdout().lock();
    if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
        && error.kind() != std::io::ErrorKind::BrokenPipe
    {
        let _ = writeln!(std::io::stderr(), "error: cannot write to standard output: {error}");
        std::process::exit(1);
    }
}

pub(crate) fn save(path: &Path, text: &str) -> bool {
    let result = std::fs::write(path, text);
    result
        .inspect_err(|error| _ = writeln!(std::io::stderr(), "error: cannot write {}: {error}", path.display()))
        .is_ok()
}
