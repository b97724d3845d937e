//! Reads the objects that are up to date, and no other.

use std::path::Path;
use std::sync::Arc;

use opforge_base::{Disk, RealDisk, Stamp};
use opforge_linkage::{Symbols, read};
use rustc_hash::FxHashMap;

use crate::project::{Compile, Project};

pub(crate) enum Object {
    Absent,
    /// Older than something that it is made from, or from another command.
    Stale,
    Unreadable(String),
    Fresh(Box<Symbols>),
}

impl Object {
    pub(crate) fn symbols(&self) -> Option<&Symbols> {
        if let Self::Fresh(symbols) = self { Some(symbols) } else { None }
    }
}

/// By compile. `included` gives the files that the scan read for one, which stand in for a depfile that is gone.
pub(crate) fn read_all<'a>(project: &'a Project, included: impl Fn(usize) -> &'a [Arc<Path>]) -> Vec<Object> {
    let mut stamps = FxHashMap::<&Path, Option<Stamp>>::default();
    let read_one = |(index, compile): (usize, &'a Compile)| {
        let Some((path, object)) = compile.object.as_ref().and_then(|path| Some((path, stamp(path.as_ref())?))) else {
            return Object::Absent;
        };
        let inputs = [&compile.source].into_iter().chain(&compile.inputs).map(|path| path.as_std_path());
        let is_older = inputs.chain(included(index).iter().map(Arc::as_ref)).all(|path| {
            // An older file that is put back shows only in its ctime, which CMake changes on its own files for nothing.
            let was_put_back = |input: &Stamp| input.changed > object.changed && !path.starts_with(&project.directory);
            let input = stamps.entry(path).or_insert_with(|| stamp(path));
            input.is_some_and(|input| input.modified <= object.modified && !was_put_back(&input))
        });
        if compile.is_stale || !is_older {
            return Object::Stale;
        }
        match std::fs::read(path).map_err(|error| error.to_string()).and_then(|bytes| read::object(&bytes, false)) {
            Ok(symbols) => {
                let (source, object) = (project.shown(&compile.source).to_owned(), index.to_string());
                Object::Fresh(Box::new(Symbols { source, object, ..symbols }))
            }
            Err(reason) => Object::Unreadable(reason),
        }
    };
    project.compiles.iter().enumerate().map(read_one).collect()
}

fn stamp(path: &Path) -> Option<Stamp> {
    RealDisk.stamp(path).ok().flatten()
}
