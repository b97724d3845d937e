//! Says when a compile or a device link may be cached, and keeps the checkout's path out of its result.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use opforge_base::Disk;
use opforge_engine::{CachePolicy, Command, KeyOptions, Scope, mentions};
use opforge_toolchains::{HERE, named_files};

use super::flags::{Flags, has_debug_information, processor};
use super::texts::Texts;

/// Files that a wrapper or a configuration file may have the compiler leave beside the object.
const SIDE_FILES: [&str; 4] = ["gcno", "dwo", "su", "json"];

/// What only the planner knows of a compile. Paths are relative to the command's directory, or absolute.
pub(crate) trait Headers: Send + Sync {
    fn source(&self) -> &Path;
    /// The directories in which it looks for headers, as the compiler spells them.
    fn directories(&self) -> Option<Vec<PathBuf>>;
    /// As [`CachePolicy::predict_inputs`].
    fn predict_inputs(&self, disk: &dyn Disk, system: bool) -> Vec<PathBuf>;
}

/// The cache policy of a compile or a device link.
pub(crate) struct CommandPolicy<'a> {
    /// The output and any objects that it reads, as the command spells them. Their names must be hashes. With none, it
    /// stays on this machine.
    pub objects: Vec<String>,
    pub headers: Option<Box<dyn Headers + 'a>>,
    pub texts: &'a Texts,
    /// As [`CachePolicy::is_self_contained`].
    pub probe: Box<dyn Fn(&Command) -> bool + Send + Sync + 'a>,
}

/// Gives the command a name for its directory that is the same in every checkout. That is done whether or not there
/// is a cache, so that the results are the same.
pub(crate) fn remap_directory(command: &mut Command, has_source: bool, is_wrapped: bool) {
    static HAS_PROC: LazyLock<bool> = LazyLock::new(|| cfg!(target_os = "linux") && Path::new(HERE).exists());
    // A script may take `$PWD` to another directory, container or machine.
    if *HAS_PROC && !is_wrapped && !(has_source && wants_real_directory(command)) {
        let pwd = ("PWD".to_owned(), Some(HERE.into()));
        command.environment = command.environment.iter().cloned().chain([pwd]).collect();
    }
}

/// Whether [`remap_directory`] has given the command another name for its directory.
pub(crate) fn is_remapped(command: &Command) -> bool {
    command.environment.iter().any(|(name, value)| name == "PWD" && value.as_deref() == Some(HERE.as_ref()))
}

/// A debugger seeks sources by the path that they were compiled in, a program writes its counts there, and whoever maps
/// paths expects the real one. A response file of the user's is not read while planning, so it may ask for any of these.
fn wants_real_directory(command: &Command) -> bool {
    let holds = |word: &str| {
        command.texts().any(|text| text.len() >= word.len() && memchr::memmem::find(text, word.as_bytes()).is_some())
    };
    let is_opaque = command.files.is_empty() && command.argv.iter().any(|word| word.starts_with('@'));
    if is_opaque || holds("-coverage") || holds("-fprofile-") {
        return true;
    }
    // By mapping the other name, the user chooses it.
    let maps_paths = holds("-prefix-map") || holds("-compilation-dir");
    (maps_paths || has_debug_information(command.texts())) && !holds(&format!("-prefix-map={HERE}"))
}

/// The files that its flags name, with the contents of those that exist.
fn named(disk: &dyn Disk, command: &Command) -> Vec<(PathBuf, Vec<u8>)> {
    let read = |path: &Path| {
        let path = command.directory.join(path);
        let own = command.files.iter().find(|(own, _)| *own == path);
        own.map(|(_, bytes)| bytes.clone()).or_else(|| disk.read(&path).ok())
    };
    let is_own = |path: &PathBuf| command.files.iter().any(|(own, _)| *own == command.directory.join(path));
    let paths = named_files(&command.argv, &command.environment, read).into_iter().filter(|path| !is_own(path));
    paths.map(|path| (path.clone(), read(&path).unwrap_or_default())).collect()
}

/// A file with zeros and no mark of UTF-16, such as a precompiled header, holds no flags.
fn flags(command: &Command, named: &[(PathBuf, Vec<u8>)]) -> Flags {
    let named =
        named.iter().map(|(_, bytes)| &bytes[..]).filter(|text| text.starts_with(b"\xFF\xFE") || !text.contains(&0));
    let mut flags = Flags::default();
    for text in command.texts().chain(named) {
        flags.add(text);
    }
    flags
}

impl CachePolicy for CommandPolicy<'_> {
    fn key_options(&self, disk: &dyn Disk, command: &Command) -> Option<KeyOptions> {
        let flags = Some(flags(command, &named(disk, command))).filter(|flags| !flags.is_uncacheable)?;
        let salt = if flags.is_native { Some(processor()?) } else { None };
        Some(KeyOptions {
            movable: self.objects.clone(),
            salt,
            is_remotable: !flags.is_native && !self.objects.is_empty() && cfg!(unix),
        })
    }

    fn is_self_contained(&self, command: &Command) -> bool {
        (self.probe)(command)
    }

    fn scope(&self, disk: &dyn Disk, command: &Command, read: &[PathBuf]) -> Scope {
        let (directory, named) = (&command.directory, named(disk, command));
        let flags = flags(command, &named);
        let has_left = |extension| {
            let stamp = |object| disk.stamp(&directory.join(object).with_extension(extension));
            self.objects.first().is_some_and(|object| !matches!(stamp(object), Ok(None)))
        };
        let directories = self.headers.as_ref().map_or(Some(Vec::new()), |headers| headers.directories());
        let Some(directories) = directories.filter(|_| !flags.is_uncacheable && !SIDE_FILES.into_iter().any(has_left))
        else {
            return Scope::Nowhere;
        };
        let is_bound = flags.names_directory && !is_remapped(command)
            || directories.iter().any(|path| path.starts_with(directory))
            || named.iter().any(|(_, text)| mentions(text, directory));
        let sources = self.headers.iter().map(|headers| headers.source()).chain(read.iter().map(PathBuf::as_path));
        let widest = if is_bound { Scope::Directory } else { Scope::Anywhere };
        sources.map(|path| self.texts.scope(disk, directory, path)).fold(widest, Scope::min)
    }

    fn predict_inputs(&self, disk: &dyn Disk, command: &Command, system: bool) -> Vec<PathBuf> {
        let headers = self.headers.iter().flat_map(|headers| headers.predict_inputs(disk, system));
        headers.chain(named(disk, command).into_iter().map(|(path, _)| path)).collect()
    }
}
