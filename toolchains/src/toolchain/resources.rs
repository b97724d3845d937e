//! Finds the compiler of Windows resources.

use camino::Utf8PathBuf;
use opforge_base::{Abi, Target};

use super::Toolchain;
use crate::Error;
use crate::intent::Language;
use crate::programs::on_path;
use crate::tool::{Compiler, Family, Tool, words};

impl Toolchain {
    pub(crate) fn find_resource_compiler(&self) -> Result<Compiler, Error> {
        let compiler = self.compiler(Language::C)?;
        let named = self.finder().named_by("RC")?.map(|(_, tool)| tool);
        let tool = match named {
            Some(tool) => tool,
            None => Tool::new(usual_program(compiler, self.target)?),
        };
        let family = if tool.name().contains("windres") { Family::Gcc } else { Family::Cl };
        if family == Family::Cl && self.target.abi != Abi::Msvc {
            let message = format!("mingw's linker cannot read the .res files that {} writes", tool.program);
            return Err(Error::new(message, "set RC to the path of windres, or unset it"));
        }
        let tool = Tool { settings: compiler.tool.settings.clone(), ..tool };
        Ok(Compiler { is_wrapped: tool.is_wrapped(), tool, family, flags: Vec::new(), installed: None })
    }
}

fn usual_program(compiler: &Compiler, target: Target) -> Result<Utf8PathBuf, Error> {
    let names = match target.abi {
        Abi::Msvc if cfg!(windows) => words!["rc", "llvm-rc"],
        Abi::Msvc => words!["llvm-rc"],
        _ if cfg!(windows) => words!["windres", "llvm-windres"],
        _ => words![format!("{}-w64-mingw32-windres", target.arch.name())],
    };
    // Outside a developer prompt, the Windows SDK is only on the PATH that the compiler gets.
    let own_path = compiler.tool.variable("PATH").filter(|_| cfg!(windows)).unwrap_or_default();
    let in_sdk =
        |name: &str| std::env::split_paths(&own_path).find_map(|directory| on_path(directory.join(name).to_str()?));
    let find = |name: &String| compiler.beside_driver(name).or_else(|| in_sdk(name)).or_else(|| on_path(name));
    names.iter().find_map(find).ok_or_else(|| {
        let names = names.join(", ");
        let message = format!("found no resource compiler: looked in RC, beside the compiler and on PATH for {names}");
        Error::new(message, "install one, or set RC to its path")
    })
}
