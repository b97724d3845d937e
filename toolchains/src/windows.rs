//! Finds tools on Windows, with no developer prompt.

pub(crate) mod toolkits;
mod visual_studio;

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::env::INHERITED_PATH;
use opforge_base::{Abi, Target};

use crate::intent::Variables;
use crate::probe::Probes;
use crate::programs::on_path;
pub(crate) use visual_studio::equip;

/// Where the installer of Visual Studio or of LLVM put the compiler `name`.
pub(crate) fn installed(name: &str, target: Target, probes: &Probes) -> Option<Utf8PathBuf> {
    match name.to_lowercase().trim_end_matches(".exe") {
        _ if !cfg!(windows) || target.abi != Abi::Msvc => None,
        "cl" => visual_studio::find("cl.exe", target, probes),
        "clang-cl" => on_path(program_files("").join(r"LLVM\bin\clang-cl.exe").as_str())
            .or_else(|| visual_studio::find("clang-cl.exe", target, probes)),
        _ => None,
    }
}

/// With the directories that oneAPI's `setvars.bat` would put on `PATH` for the compiler at `root`.
pub(crate) fn with_oneapi(variables: Variables, root: &Utf8Path) -> Variables {
    if !cfg!(windows) {
        return variables;
    }
    let mut variables = variables.to_vec();
    let before = variables.extract_if(.., |(name, _)| name == "PATH").find_map(|(_, value)| value?.into_string().ok());
    let directories = [root.join("bin")].into_iter().chain(toolkits::oneapi_parts(root, &["ocloc"])).collect();
    variables.push(("PATH".to_owned(), Some(joined(directories, before.or(Some(INHERITED_PATH.to_owned()))))));
    variables.into()
}

fn joined(directories: Vec<Utf8PathBuf>, rest: Option<String>) -> OsString {
    directories.into_iter().map(Utf8PathBuf::into_string).chain(rest).collect::<Vec<_>>().join(";").into()
}

/// `suffix` is empty or `(x86)`.
fn program_files(suffix: &str) -> Utf8PathBuf {
    let usual = || format!(r"C:\Program Files {suffix}").trim_end().to_owned();
    opforge_base::env::var(&format!("ProgramFiles{suffix}")).unwrap_or_else(usual).into()
}
