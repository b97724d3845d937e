//! Finds Microsoft's compiler, and gives MSVC-style compilers what a developer prompt would.

use camino::{Utf8Path, Utf8PathBuf};
use opforge_base::env::INHERITED_PATH;
use opforge_base::{Arch, Target};

use super::joined;
use crate::probe::Probes;
use crate::programs::on_path;
use crate::tool::Tool;

/// The tool of the developer prompt if that is for `target`, or else of the newest Visual Studio.
pub(super) fn find(name: &str, target: Target, probes: &Probes) -> Option<Utf8PathBuf> {
    let find = || Some(find_msvc_tools::find_tool(&target.triple(), name)?.path().to_str()?.to_owned());
    probes.recall(name, find).map(Utf8PathBuf::from)
}

/// Sets `INCLUDE`, `LIB` and `PATH` for the compiler, unless they serve it already. The error says why it cannot build
/// for `target`.
pub(crate) fn equip(tool: &mut Tool, target: Target, probes: &Probes) -> Result<(), String> {
    if !cfg!(windows) {
        return Ok(());
    }
    let (is_cl, arch) = (tool.name() == "cl", directory_name(target));
    let own = Toolset::of(&tool.program).filter(|_| is_cl);
    if let Some(other) = own.as_ref().map(Toolset::arch).filter(|other| !other.eq_ignore_ascii_case(arch)) {
        return Err(format!("{} builds for {other}, not {arch}", tool.program));
    }
    let inherited = |name: &str| opforge_base::env::var(name).filter(|value| !value.is_empty());
    let is_for_target = inherited("VSCMD_ARG_TGT_ARCH").is_none_or(|prompt| prompt.eq_ignore_ascii_case(arch));
    let headers = inherited("INCLUDE").and_then(|list| {
        list.split(';').map(Utf8PathBuf::from).find(|directory| directory.join("vcruntime.h").is_file())
    });
    let is_own = |directory: &Utf8Path, own: &Toolset| is_same(directory, &own.root.join("include"));
    let is_prepared =
        is_for_target && headers.is_some_and(|directory| own.as_ref().is_none_or(|own| is_own(&directory, own)));

    // nvcc looks for cl on PATH even when it is told where it is.
    let is_on_path = on_path("cl").is_some_and(|found| is_same(&found, &tool.program));
    let mut programs = Vec::from_iter((is_cl && !is_on_path).then(|| tool.directory().to_owned()));
    if !is_prepared && let Some(toolset) = own.or_else(|| Toolset::of(&find("cl.exe", target, probes)?)) {
        let Directories { include, lib, path } = toolset.directories(target);
        programs = path;
        for (name, directories) in [("INCLUDE", include), ("LIB", lib)] {
            tool.settings.push((name.to_owned(), joined(directories, inherited(name))));
        }
    }
    if !programs.is_empty() {
        tool.settings.push(("PATH".to_owned(), joined(programs, Some(INHERITED_PATH.to_owned()))));
    }
    Ok(())
}

fn is_same(one: &Utf8Path, other: &Utf8Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn directory_name(target: Target) -> &'static str {
    if target.arch == Arch::X86_64 { "x64" } else { "arm64" }
}

/// One version of the compiler with its headers and libraries, laid out as `ROOT/bin/HostHOST/TARGET/cl.exe`.
struct Toolset {
    root: Utf8PathBuf,
    bin: Utf8PathBuf,
    /// That of the compiler for its own host, which holds the DLLs that a cross compiler loads.
    host_bin: Utf8PathBuf,
}

struct Directories {
    include: Vec<Utf8PathBuf>,
    lib: Vec<Utf8PathBuf>,
    path: Vec<Utf8PathBuf>,
}

impl Toolset {
    fn of(cl: &Utf8Path) -> Option<Self> {
        let [bin, host, _, root] = cl.ancestors().skip(1).take(4).collect::<Vec<_>>()[..] else { return None };
        let host_bin = host.join(host.file_name()?.to_lowercase().strip_prefix("host")?);
        root.join("include").is_dir().then(|| Self { root: root.to_owned(), bin: bin.to_owned(), host_bin })
    }

    fn arch(&self) -> &str {
        self.bin.file_name().unwrap_or("")
    }

    /// With those of the Windows SDK, which the registry names.
    fn directories(&self, target: Target) -> Directories {
        let sdk = find_msvc_tools::find_windows_sdk(target.arch.name()).unwrap_or_default();
        let with = |own: [Utf8PathBuf; 2], more: Vec<&std::path::Path>| {
            let more = more.into_iter().filter_map(Utf8Path::from_path).map(Utf8Path::to_owned);
            let mut directories: Vec<Utf8PathBuf> =
                own.into_iter().chain(more).filter(|directory| directory.is_dir()).collect();
            directories.dedup();
            directories
        };
        let homes = [self.root.clone(), self.root.join("atlmfc")];
        Directories {
            include: with(homes.clone().map(|home| home.join("include")), sdk.include().collect()),
            lib: with(homes.map(|home| home.join("lib").join(directory_name(target))), sdk.libs().collect()),
            path: with([self.bin.clone(), self.host_bin.clone()], sdk.path().collect()),
        }
    }
}
