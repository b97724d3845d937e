//! Writes to the terminal and to the files that commands are asked for.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use opforge::Diagnostic;

/// The current directory before `-C` changed it. The user follows paths from there.
pub(crate) static STARTED_IN: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

pub(crate) fn render(diagnostic: &Diagnostic) -> String {
    diagnostic.render_from(&STARTED_IN, console::colors_enabled_stderr())
}

pub(crate) fn show<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        say(&format!("{}\n", render(diagnostic)));
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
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
        say(&format!("error: cannot write to standard output: {error}"));
        std::process::exit(1);
    }
}

pub(crate) fn save(path: &Path, text: &str) -> bool {
    let refusal = || std::io::Error::other("it is a source or a build file, and is left alone; name another file");
    let result = if is_source(path) { Err(refusal()) } else { std::fs::write(path, text) };
    result.inspect_err(|error| say(&format!("error: cannot write {}: {error}", path.display()))).is_ok()
}

/// The file that an option names for a report is replaced, unless it can only have been named by mistake.
fn is_source(path: &Path) -> bool {
    const EXTENSIONS: &str = "in py toml cmake ninja";
    let Ok(real) = path.canonicalize() else { return false };
    let has = |extension| real.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    opforge_base::is_code(&real)
        || EXTENSIONS.split(' ').any(has)
        || real.ends_with("CMakeLists.txt")
        || real.ends_with("meson.build")
}
