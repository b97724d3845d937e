//! The headers and library of a Python, found from its interpreter.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Locator, Prebuilt, version};
use crate::discover::on_path;
use crate::looks::{note_unknowable, noted};
use crate::target::Target;
use crate::tool::{Tool, words};
use crate::wrappers::is_script;
use crate::{Error, probe};

const HELP: &str = "install Python's headers (on Debian, python3-dev), or set PYTHON to an interpreter that has them";

impl Locator<'_> {
    /// Returns the folders of its libraries. Among `libraries`, `python` stands for the one of this version.
    pub(super) fn python(
        &mut self,
        root: Option<&Utf8Path>,
        libraries: &mut Option<Vec<String>>,
        found: &mut Prebuilt,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let (root, name) =
            root.map_or_else(|| self.interpreter(), |root| Ok((root.to_owned(), "python3".to_owned())))?;
        let include = root.join("include");
        let entries =
            noted(&include).read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.file_name().to_owned());
        // The interpreter's name has as much of the version as tells it from others under the same prefix.
        let is_own = |other: &String| if name.contains('.') { *other == name } else { other.starts_with("python3") };
        let own = entries.filter(is_own).max_by(|a, b| version::compare(a, b));
        let folder =
            if self.target.is_windows() && own.is_none() { include } else { include.join(own.unwrap_or(name)) };
        let header = folder.join("patchlevel.h");
        let version = self
            .read(&header)
            .and_then(|text| version::of_macros(&text, ["PY_MAJOR_VERSION", "PY_MINOR_VERSION", "PY_MICRO_VERSION"]));
        found.version =
            version.ok_or_else(|| Error::new(format!("found no headers of Python: looked for {header}"), HELP))?;
        let library = match folder.file_name().filter(|name| name.starts_with("python")) {
            Some(name) => name.to_owned(),
            None => format!("python{}", found.version.split('.').take(2).collect::<String>()),
        };
        // On ELF a module takes Python's symbols from the interpreter, which may not use the library at all.
        let libraries =
            libraries.get_or_insert_with(|| if self.target.is_windows() { words!["python"] } else { Vec::new() });
        libraries.iter_mut().filter(|name| *name == "python").for_each(|name| name.clone_from(&library));
        (found.include, found.root) = (vec![folder], root);
        Ok(self.library_folders(&found.root))
    }

    /// The prefix of the real interpreter, behind any virtual environment, link or shim, and its name.
    fn interpreter(&mut self) -> Result<(Utf8PathBuf, String), Error> {
        let named = self.pins.variable("PYTHON");
        if named.is_none() && self.target.is_windows() != Target::host().is_windows() {
            return Err(Error::new(
                "this machine's Python cannot serve another system",
                "set `root` to a Python for the target",
            ));
        }
        let usual: &[&str] = if cfg!(windows) { &["python", "python3"] } else { &["python3", "python"] };
        let mut program = match &named {
            Some(name) => on_path(name).ok_or_else(|| {
                Error::new(format!("PYTHON names `{name}`, which is not a program"), "correct PYTHON")
            })?,
            None => usual.iter().find_map(|name| on_path(name)).ok_or_else(|| {
                Error::new("found no Python: looked in PYTHON, and on PATH for python3 and python", HELP)
            })?,
        };
        if is_script(&program) {
            if self.passive {
                return Err(Error::new(
                    format!("{program} is a script, which only a build runs"),
                    "set PYTHON to the interpreter itself",
                ));
            }
            note_unknowable();
            let answer = probe::run(
                &Tool::new(program.clone()).invoke(words!["-c", "import sys; print(sys.executable)"], &[]),
                ".".as_ref(),
            )?;
            let real = answer.lines().next().and_then(on_path);
            program =
                real.ok_or_else(|| Error::new(format!("{program} did not start a Python: {}", answer.trim()), HELP))?;
        }
        let settings = program.ancestors().nth(2).and_then(|folder| self.read(&folder.join("pyvenv.cfg")));
        let home = settings
            .iter()
            .flat_map(|text| text.lines())
            .find_map(|line| Some(line.strip_prefix("home")?.trim_start().strip_prefix('=')?.trim()));
        let real = |path: Utf8PathBuf| noted(&path).canonicalize_utf8().ok().filter(|_| !cfg!(windows)).unwrap_or(path);
        let program = match home {
            Some(home) if !program.is_symlink() => real(Utf8Path::new(home).join(program.file_name().unwrap_or(""))),
            _ => real(program),
        };
        let folder = program.parent().unwrap_or(&program);
        let root = folder.parent().filter(|_| folder.ends_with("bin")).unwrap_or(folder);
        Ok((root.to_owned(), Tool::new(program.clone()).name()))
    }
}
