//! What earlier builds recorded: ninja's two logs, and a build database of what those leave out.
//!
//! A build may start another in the same directory, so each file can change under its reader. Whoever appends takes a
//! short lock first, and reads again what has changed.

mod commands;
mod database;
mod deps;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use opforge_base::{RealDisk, is_absence};

use crate::disk::{self, Stamp};
use crate::error::{Error, Result};
use crate::graph::Graph;
pub(crate) use commands::{CommandLog, Logged};
pub(crate) use database::{Database, FileRecord, InputsRecord, Record};
pub(crate) use deps::{Deps, DepsLog};

pub(crate) struct Logs {
    pub commands: CommandLog,
    pub deps: DepsLog,
    pub database: Database,
    /// What was found damaged, for the caller to print.
    pub warnings: Vec<String>,
    write_lock: PathBuf,
}

impl Logs {
    /// Empty until they are read.
    pub(crate) fn new(directory: &Path) -> Self {
        Self {
            commands: CommandLog::new(Journal::new(directory.join(".ninja_log"))),
            deps: DepsLog::new(Journal::new(directory.join(".ninja_deps"))),
            database: Database::new(Journal::new(directory.join(".opforge/ninja-ledger"))),
            warnings: Vec::new(),
            write_lock: directory.join(".opforge/ninja-turn"),
        }
    }

    /// Reads whichever has changed, and changes nothing on disk.
    pub(crate) fn read(&mut self, graph: &mut Graph) -> Result {
        let failed =
            |what, journal: &Journal, error| Error::of(format!("loading {what} {}", journal.path.display()), &error);
        if self.commands.journal.has_changed() {
            let warning = self.commands.read().map_err(|error| failed("build log", &self.commands.journal, error))?;
            self.warnings.extend(warning.map(str::to_owned));
        }
        if self.deps.journal.has_changed() {
            let warning = self.deps.read(graph).map_err(|error| failed("deps log", &self.deps.journal, error))?;
            self.warnings.extend(warning.map(str::to_owned));
        }
        if self.database.journal.has_changed() {
            self.database.read().map_err(|error| failed("build database", &self.database.journal, error))?;
        }
        Ok(())
    }

    /// Lets `change` write to logs that are up to date, then writes what the build database has been given.
    pub(crate) fn write(&mut self, graph: &mut Graph, change: impl FnOnce(&mut Self, &mut Graph) -> Result) -> Result {
        // A file system without locks still gets its build.
        let _lock =
            File::open(&self.write_lock).or_else(|_| File::create(&self.write_lock)).inspect(|file| _ = file.lock());
        self.read(graph)?;
        for journal in [&mut self.commands.journal, &mut self.deps.journal, &mut self.database.journal] {
            journal.repair().map_err(|error| Error::of(journal.path.display(), &error))?;
        }
        change(self, graph)?;
        self.database.flush().map_err(|error| Error::of(self.database.journal.path.display(), &error))
    }

    pub(crate) fn is_damaged(&self) -> bool {
        [&self.commands.journal, &self.deps.journal, &self.database.journal]
            .iter()
            .any(|log| log.valid_length.is_some())
    }

    /// Drops history from each log that is mostly history or, if `always`, from all.
    pub(crate) fn compact(&mut self, graph: &mut Graph, always: bool) -> Result {
        if !(always || self.commands.is_bloated() || self.deps.is_bloated() || self.database.is_bloated()) {
            return Ok(());
        }
        self.write(graph, |Self { commands, deps, database, .. }, graph| {
            let failed = |error| Error::of("failed recompaction", &error);
            if commands.is_bloated() || (always && commands.journal.exists()) {
                // Generators ask the log about files that they no longer make.
                let is_made = |path: &[u8]| graph.find(path).is_some_and(|node| graph.producer(node).is_some());
                let is_kept = |path: &[u8]| is_made(path) || disk::stat(path) != Ok(Stamp::default());
                commands.rewrite(|path, _| Ok(is_kept(path))).map_err(failed)?;
            }
            if deps.is_bloated() || (always && deps.journal.exists()) {
                deps.compact(graph).map_err(failed)?;
            }
            if database.is_bloated() || (always && database.journal.exists()) {
                database.compact(graph).map_err(failed)?;
            }
            Ok(())
        })
    }
}

/// A file that is appended to, by this process and by others.
#[derive(Default)]
pub(crate) struct Journal {
    path: PathBuf,
    /// As this process last left it. `None` before the first look.
    stamp: Option<Stamp>,
    /// If it is damaged, the length of its good part.
    valid_length: Option<u64>,
}

impl Journal {
    fn new(path: PathBuf) -> Self {
        Self { path, stamp: None, valid_length: None }
    }

    pub(crate) fn exists(&self) -> bool {
        self.stamp.is_some_and(|stamp| stamp.exists())
    }

    fn has_changed(&self) -> bool {
        self.stamp.is_none() || disk::stat_path(&self.path).ok() != self.stamp
    }

    fn restat(&mut self) -> io::Result<()> {
        self.stamp = Some(disk::stat_path(&self.path)?);
        Ok(())
    }

    /// With its length. `None` if there is no such file.
    fn open(&mut self) -> io::Result<Option<(File, usize)>> {
        (self.stamp, self.valid_length) = (Some(Stamp::default()), None);
        match File::open(&self.path) {
            Ok(file) => {
                self.restat()?;
                let length = file.metadata()?.len();
                Ok(Some((file, length as usize)))
            }
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn repair(&mut self) -> io::Result<()> {
        match self.valid_length.take() {
            None => return Ok(()),
            Some(0) => fs::remove_file(&self.path)?,
            Some(length) => OpenOptions::new().write(true).open(&self.path)?.set_len(length)?,
        }
        self.restat()
    }

    /// An empty file gets the `header` first.
    fn append(&mut self, header: &[u8], bytes: &[u8]) -> io::Result<()> {
        let header = if self.stamp.is_none_or(|stamp| stamp.size == 0) { header } else { b"" };
        match OpenOptions::new().append(true).create(true).open(&self.path) {
            // `sudo ninja install` leaves files of root's in a directory of the user's.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && self.exists() => {
                self.replace(&[&fs::read(&self.path)?, header, bytes])
            }
            file => {
                file?.write_all(&[header, bytes].concat())?;
                self.restat()
            }
        }
    }

    fn replace(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        RealDisk.replace(&self.path, &parts.concat())?;
        self.restat()
    }
}
