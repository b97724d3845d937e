//! The user's cache, as the ninja drop-in takes it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use opforge_engine::{self as engine, RealDisk, Scope};
use opforge_ninja::Caching;
use opforge_toolchains::named_files;

use opforge_planner::caching::flags::Flags;
use opforge_planner::caching::{Cache, Texts};

/// The whole of the program `opforge-ninja`. It is no part of the API.
#[doc(hidden)]
pub fn ninja_main(arguments: Vec<OsString>) -> ExitCode {
    opforge_ninja::main(arguments, || {
        let folder = Cache::from_env().map_err(|error| error.diagnostics()[0].message.clone())?.folder();
        let cache = engine::Cache { local: folder.map(|folder| Arc::new(folder) as _), ..engine::Cache::default() };
        let texts = Texts::default();
        Ok(Caching { cache, scope: Box::new(move |command, directory, read| scope(&texts, command, directory, read)) })
    })
}

fn scope(texts: &Texts, command: &[u8], directory: &Path, read: &[PathBuf]) -> Scope {
    let mut flags = Flags::default();
    flags.add(command);
    let words = str::from_utf8(command).ok().and_then(shlex::split);
    // That leaves the system's headers out of the depfile.
    let omits_headers = words.iter().flatten().any(|word| word.split(',').any(|part| part == "-MMD"));
    let names_files = words.is_none_or(|words| !named_files(&words, &[], |_| None).is_empty());
    let widest = match flags {
        _ if flags.is_uncacheable || flags.is_native || names_files || omits_headers => Scope::Nowhere,
        Flags { names_directory: true, .. } => Scope::Directory,
        _ => Scope::Anywhere,
    };
    read.iter().map(|path| texts.scope(&RealDisk, directory, path)).fold(widest, Scope::min)
}
