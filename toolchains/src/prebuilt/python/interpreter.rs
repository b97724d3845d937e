//! Which Python a build is for, and where that looks for packages. Files answer both, so that no process need start.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::Target;

use super::{HELP, versioned_directory};
use crate::prebuilt::Locator;
use crate::probed_paths::{list, mark_untrackable, track};
use crate::programs::{on_path, real_path};
use crate::tool::{Tool, words};
use crate::wrappers::is_script;
use crate::{Error, probe};

const PROGRAMS: [&str; 2] = if cfg!(windows) { ["python", "python3"] } else { ["python3", "python"] };

pub(super) struct Interpreter {
    /// As it is started, which decides its virtual environment.
    pub program: Utf8PathBuf,
    /// Of the real interpreter, behind any virtual environment, link or shim, as is `name`.
    pub prefix: Utf8PathBuf,
    pub name: String,
    environment: Option<Utf8PathBuf>,
    sees_prefix: bool,
}

impl Locator<'_> {
    pub(super) fn interpreter_for_target(&mut self) -> Result<Interpreter, Error> {
        let is_chosen = self.pins.variable("PYTHON").is_some() || self.pins.python.is_some();
        if !is_chosen && self.target.is_windows() != Target::host().is_windows() {
            return Err(Error::new(
                "this machine's Python cannot serve another system",
                "set `root` to a Python for the target",
            ));
        }
        self.interpreter()
    }

    pub(super) fn interpreter(&mut self) -> Result<Interpreter, Error> {
        let mut program = self.chosen_program()?;
        if is_script(&program) {
            if self.passive {
                return Err(Error::new(
                    format!("{program} is a script, which only a build runs"),
                    "set PYTHON to the interpreter itself",
                ));
            }
            let answer = ask(&program, "import sys; print(sys.executable)")?;
            let real = answer.lines().next().and_then(on_path);
            program =
                real.ok_or_else(|| Error::new(format!("{program} did not start a Python: {}", answer.trim()), HELP))?;
        }

        let above = program.ancestors().nth(2).map(Utf8Path::to_owned);
        let settings = above.as_ref().and_then(|directory| self.read(&directory.join("pyvenv.cfg")));
        let setting = |key: &str| {
            let mut pairs = settings.as_ref()?.lines().filter_map(|line| line.split_once('='));
            pairs.find(|(own, _)| own.trim() == key).map(|(_, value)| value.trim())
        };
        let behind = match (setting("executable"), setting("home")) {
            _ if program.is_symlink() => program.clone(),
            (Some(executable), _) => executable.into(),
            (None, Some(home)) => Utf8Path::new(home).join(program.file_name().unwrap_or("")),
            (None, None) => program.clone(),
        };
        let real = real_path(track(&behind));
        Ok(Interpreter {
            prefix: prefix_of(&real).to_owned(),
            name: Tool::new(real).name(),
            environment: above.filter(|_| settings.is_some()),
            sees_prefix: settings.is_none() || setting("include-system-site-packages") == Some("true"),
            program,
        })
    }

    fn chosen_program(&self) -> Result<Utf8PathBuf, Error> {
        if let Some(name) = self.pins.variable("PYTHON") {
            let unknown = || Error::new(format!("PYTHON names `{name}`, which is not a program"), "correct PYTHON");
            return on_path(&name).ok_or_else(unknown);
        }
        if let Some(program) = &self.pins.python {
            return Ok(program.clone());
        }
        let usual = PROGRAMS.into_iter().find_map(on_path);
        let activated = usual.clone().filter(|program| is_environment(prefix_of(program)));
        let chosen = activated.or_else(installed_beside).or(usual);
        chosen.ok_or_else(|| Error::new("found no Python: looked in PYTHON, and on PATH for python3 and python", HELP))
    }

    /// The directory of the top-level package `name`.
    pub(super) fn find_package(&mut self, name: &str) -> Result<Option<Utf8PathBuf>, Error> {
        // The build backend gives its own `sys.path`, since an isolated build hides the interpreter's packages.
        let mut directories = self.path_list("OPFORGE_PYTHON_PATH");
        let interpreter = self.interpreter()?;
        if self.pins.variable("OPFORGE_PYTHON_PATH").is_none() {
            directories = self.search_path(&interpreter);
        }
        for package in directories.iter().map(|directory| directory.join(name)) {
            if self.is_file(&package.join("__init__.py")) {
                return Ok(Some(package));
            }
        }
        if self.passive || !cfg!(windows) && interpreter.program.extension() == Some("exe") {
            return Ok(None);
        }
        // Only Python knows what an import hook provides, as for an editable install. This imports no package.
        let question = format!(
            "import sys; sys.path = [directory for directory in sys.path if directory]; \
             import importlib.util; print(getattr(importlib.util.find_spec('{name}'), 'origin', ''))"
        );
        let answer = ask(&interpreter.program, &question)?;
        let origin = answer.lines().map(Utf8Path::new).find(|path| path.ends_with("__init__.py"));
        Ok(origin.and_then(Utf8Path::parent).map(Utf8Path::to_owned))
    }

    /// In the order of the `site` module.
    fn search_path(&mut self, interpreter: &Interpreter) -> Vec<Utf8PathBuf> {
        let Interpreter { prefix, name, environment, sees_prefix, .. } = interpreter;
        let under = |top: &Utf8Path, last: &str| {
            let versioned = ["lib", "lib64"].into_iter().filter_map(|lib| versioned_directory(&top.join(lib), name));
            versioned.chain([top.join("Lib")]).map(|directory| directory.join(last)).collect::<Vec<_>>()
        };
        let mut sites: Vec<Utf8PathBuf> = environment.iter().flat_map(|top| under(top, "site-packages")).collect();
        if *sees_prefix {
            let user = self.pins.path("PYTHONUSERBASE").or_else(|| Some(self.pins.path("HOME")?.join(".local")));
            let user = user.filter(|_| self.pins.variable("PYTHONNOUSERSITE").is_none());
            sites.extend(user.iter().flat_map(|top| under(top, "site-packages")));
            sites.extend(under(prefix, "site-packages"));
            // Fedora's and Debian's own.
            sites.extend(["site-packages", "dist-packages"].iter().flat_map(|last| under(&prefix.join("local"), last)));
            sites.push(prefix.join("lib/python3/dist-packages"));
        }

        let mut directories = self.path_list("PYTHONPATH");
        for site in sites {
            let entries = list(&site).map(|entry| entry.into_path());
            let mut lists: Vec<Utf8PathBuf> = entries.filter(|path| path.extension() == Some("pth")).collect();
            lists.sort();
            directories.push(site.clone());
            for text in lists.iter().filter_map(|list| self.read(list)) {
                let is_directory =
                    |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("import ");
                directories.extend(text.lines().map(str::trim_end).filter(is_directory).map(|line| site.join(line)));
            }
        }
        directories
    }
}

fn ask(program: &Utf8Path, code: &str) -> Result<String, Error> {
    mark_untrackable();
    probe::run(&Tool::new(program.to_owned()).invoke(words!["-c", code], &[]), ".".as_ref())
}

fn prefix_of(program: &Utf8Path) -> &Utf8Path {
    let directory = program.parent().unwrap_or(program);
    directory.parent().filter(|_| directory.ends_with("bin") || directory.ends_with("Scripts")).unwrap_or(directory)
}

fn is_environment(prefix: &Utf8Path) -> bool {
    ["pyvenv.cfg", "conda-meta"].iter().any(|mark| track(prefix.join(mark)).exists())
}

/// The Python of the environment that pip put this program in, unless that holds nothing else.
fn installed_beside() -> Option<Utf8PathBuf> {
    let own = Utf8PathBuf::try_from(std::env::current_exe().ok()?).ok()?;
    let prefix = prefix_of(&own);
    let is_for_one_tool = ["pipx_metadata.json", "uv-receipt.toml"].iter().any(|mark| prefix.join(mark).exists());
    if !is_environment(prefix) || is_for_one_tool {
        return None;
    }
    [own.with_file_name("python"), prefix.join("python")].iter().find_map(|program| on_path(program.as_str()))
}
