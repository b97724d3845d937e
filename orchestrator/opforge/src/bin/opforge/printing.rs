//! Writes to the terminal and to the files that commands are asked for.

use std::io::Write;
use std::path::Path;

use opforge::Diagnostic;

pub(crate) fn show<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        let _ = writeln!(std::io::stderr(), "{}\n", diagnostic.render(console::colors_enabled_stderr()));
    }
}

/// A reader that has gone away, such as `head`, is no error.
pub(crate) fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end());
}

pub(crate) fn save(path: &Path, text: &str) -> bool {
    let result = std::fs::write(path, text);
    result
        .inspect_err(|error| _ = writeln!(std::io::stderr(), "error: cannot write {}: {error}", path.display()))
        .is_ok()
}
