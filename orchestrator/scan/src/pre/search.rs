//! Finds headers, and remembers every path tried: a file that appears at one of them changes the answer.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::files::File;
use super::target;
use crate::Shared;
use crate::source::SYSTEM_DIRECTORIES;
use crate::symbol::Sym;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub name: Sym,
    /// The file beside which a quoted name is tried first.
    pub beside: Option<u32>,
    /// How many include directories `#include_next` passes over.
    pub skip: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Found<'s> {
    pub file: &'s File,
    /// Where an `#include_next` in the file goes on.
    pub skip: u32,
}

struct Answer<'s> {
    found: Option<Found<'s>>,
    tried: Vec<u32>,
    last_source: u32,
}

#[derive(Default)]
pub(super) struct Search<'s> {
    lists: FxHashMap<&'s [PathBuf], u32>,
    directories: &'s [PathBuf],
    /// Stands for `directories`.
    pub list: u32,
    source: u32,
    ids: FxHashMap<(u32, Request), u32>,
    answers: Vec<Answer<'s>>,
    /// The files that the current source depends on, present or absent.
    pub tried: Vec<u32>,
}

impl<'s> Search<'s> {
    pub(super) fn start_source(&mut self, directories: &'s [PathBuf]) {
        let next = self.lists.len() as u32;
        self.list = *self.lists.entry(directories).or_insert(next);
        self.directories = directories;
        self.source += 1;
        self.tried.clear();
    }

    /// A number for [`Search::answer`], good for every source with the same directories.
    pub(super) fn ask(&mut self, request: Request, shared: &'s Shared) -> u32 {
        *self.ids.entry((self.list, request)).or_insert_with(|| {
            let name = shared.symbols.text(request.name).replace('\\', "/");
            let beside = request.beside.map(|id| (shared.files.get(id).path.parent().unwrap_or(Path::new("")), 0));
            let absolute = Path::new(&name).is_absolute().then_some((Path::new(""), 0));
            let listed = self.directories.iter().map(PathBuf::as_path).zip(1..).skip(request.skip as usize);
            // The scan has its own model of the system's headers, which also holds for another platform.
            let is_modelled = |directory: &Path| {
                SYSTEM_DIRECTORIES.iter().any(|known| directory == Path::new(known)) && target::is_system_header(&name)
            };
            let listed = listed.filter(|(directory, _)| !is_modelled(directory));
            let mut tried = Vec::new();
            let found = absolute.or(beside).into_iter().chain(listed).find_map(|(directory, skip)| {
                let file = shared.files.probe(&directory.join(&name));
                tried.push(file.id);
                file.stamp.map(|_| Found { file, skip })
            });
            self.answers.push(Answer { found, tried, last_source: 0 });
            self.answers.len() as u32 - 1
        })
    }

    pub(super) fn answer(&mut self, id: u32) -> Option<Found<'s>> {
        let answer = &mut self.answers[id as usize];
        if std::mem::replace(&mut answer.last_source, self.source) != self.source {
            self.tried.extend(&answer.tried);
        }
        answer.found
    }

    pub(super) fn find(&mut self, request: Request, shared: &'s Shared) -> Option<Found<'s>> {
        let id = self.ask(request, shared);
        self.answer(id)
    }
}
