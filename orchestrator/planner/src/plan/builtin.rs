//! The actions that opforge does itself, with no tool. Each writes one file.

use std::path::Path;

use camino::Utf8PathBuf;
use opforge_base::{Digest, Disk, NodeId, link_to};
use opforge_engine::{Discovered, Rule};
use opforge_toolchains::sycl::{FatBinary, assemble_fat_binary};
use serde::{Deserialize, Serialize};

use super::actions::encode;
use super::link_files::LinkFile;
use super::link_plan::{self, ObjectFile};
use super::rules::Runner;
use super::{Context, compile_commands, runtime};

/// Part of every built-in action's key. Raise it when an output changes its format or meaning, and they run again.
pub(super) const FORMAT: u32 = 6;

/// All of a variant's data is in the action's key.
#[derive(Serialize, Deserialize)]
pub(super) enum Builtin {
    Write(Vec<u8>),
    /// From this absolute path.
    Copy(Utf8PathBuf),
    /// A symbolic link to this file in the same directory.
    Symlink(String),
    ForLink(LinkFile),
    /// The symbols of a target's objects.
    Symbols(Vec<ObjectFile>),
    /// Lists the DLLs in `directories` that `images` need.
    FindRuntimeDlls {
        images: Vec<Utf8PathBuf>,
        directories: Vec<Utf8PathBuf>,
    },
    /// Joins what ocloc made of one image for each device.
    FatBinary(FatBinary),
    /// Plans the links of the component that starts with this node. The key stands for what it takes from the workspace.
    PlanLinks {
        first_node: NodeId,
        key: Digest,
    },
    CompileCommands {
        key: Digest,
    },
}

impl Builtin {
    pub(super) fn rule(&self) -> Rule {
        Rule::new(&(env!("CARGO_PKG_VERSION"), FORMAT, self))
    }

    pub(super) fn of(rule: &Rule) -> Self {
        let (_version, _format, builtin): (String, u32, Self) = rule.value();
        builtin
    }
}

pub(super) fn run(
    rule: &Rule,
    runner: &Runner,
    context: Option<&Context>,
    disk: &dyn Disk,
    output: &Path,
) -> Result<Discovered, String> {
    let context = || context.ok_or("the project has not been configured");
    let read = |path: &Utf8PathBuf| disk.read(runner.paths.absolute(path).as_ref()).map_err(|error| error.to_string());
    let mut discovered = Discovered::default();
    let bytes = match Builtin::of(rule) {
        Builtin::Write(bytes) => bytes,
        Builtin::Copy(from) => read(&from)?,
        Builtin::Symlink(file) => {
            return link_to(&file, output).map(|()| discovered).map_err(|error| error.to_string());
        }
        Builtin::ForLink(file) => file.bytes(read)?,
        Builtin::Symbols(objects) => {
            let symbols = objects.iter().map(|object| object.symbols(&runner.paths, disk));
            encode(&symbols.collect::<Result<Vec<_>, _>>()?)
        }
        Builtin::FindRuntimeDlls { images, directories } => {
            encode(&runtime::search(&images, &directories, &mut discovered)?)
        }
        Builtin::FatBinary(FatBinary { model, spirv, binaries, .. }) => {
            let binaries: Vec<_> = binaries.iter().map(read).collect::<Result<_, _>>()?;
            assemble_fat_binary(&read(&model)?, &read(&spirv)?, &binaries)
                .ok_or("ocloc's binaries do not fit together")?
        }
        Builtin::PlanLinks { first_node, .. } => {
            encode(&link_plan::make(context()?, first_node, disk, &mut discovered)?)
        }
        Builtin::CompileCommands { .. } => compile_commands::text(context()?).map_err(|error| error.message)?,
    };
    disk.write(output, &bytes).map_err(|error| error.to_string())?;
    Ok(discovered)
}
