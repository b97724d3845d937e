//! Finds the compiles that would now read a header which was not there when they ran.
//!
//! No compiler reports where it looked in vain. So when a file appears in a watched directory, the files that each
//! compile read are scanned for its name, and that search is repeated along the directories of the compile's command.

use std::cell::LazyCell;
use std::path::Path;

use opforge_base::includes::{Directives, Name, Search};
use opforge_base::stored::log_failure;
use opforge_base::{group, is_header_name};
use opforge_toolchains::command_line::Rank;
use rustc_hash::{FxHashMap, FxHashSet};

use super::directories::{Directories, NewFile};
use super::search::{Place, given_places, places, search_of, text_of};
use crate::disk::{self, Stamp};
use crate::error::show;
use crate::flag::Flag;
use crate::logs::Record;
use crate::manifest::{EdgeId, NodeId, Role, Word};
use crate::names::hash;
use crate::paths::{HOST, own_directory, split};
use crate::scan::Scan;

impl Scan {
    /// Marks the records of such compiles as shadowed, and tells whether there were any.
    pub(crate) fn find_shadows(&mut self, file: &[u8], may_write: bool) -> bool {
        let manifest = self.graph.manifest.clone();
        let edges: Vec<EdgeId> = manifest
            .edge_ids()
            .filter(|&edge| manifest[edge].is(Flag::Deps) || manifest[edge].is(Flag::Depfile))
            .collect();
        if edges.is_empty() {
            return false;
        }
        let (graph, given) = (&self.graph, given_places());
        let searches: FxHashMap<[Word; 2], EdgeId> =
            edges.iter().map(|&edge| ([manifest[edge].search, manifest[edge].programs], edge)).collect();
        let places = searches.values().flat_map(|&edge| places(&search_of(&manifest, &manifest[edge]), &given));
        let mut roots: FxHashSet<Vec<u8>> = places.map(|(_, directory)| directory).collect();
        let sources = edges.iter().filter_map(|&edge| manifest.nodes(edge, Role::Input, Role::Input).first().copied());
        let logged = self.logs.deps.nodes().iter().copied().filter(|&node| self.logs.deps.get(node).is_none());
        let read = sources.chain(logged).chain(graph.nodes().skip(manifest.paths.len()));
        let mut last: &[u8] = b"";
        for directory in read.clone().map(|node| split(graph.path(node)).0) {
            if std::mem::replace(&mut last, directory) != directory && !roots.contains(directory) {
                roots.insert(directory.to_vec());
            }
        }
        let namesakes = LazyCell::new(|| group(read.into_iter().map(|node| (split(graph.path(node)).1, node))));
        let place = own_directory(manifest.build_directory()).join(format!("ninja-folders-{:016x}", hash(file)));
        let mut directories = Directories::load(place);
        let mut new_files = directories.new_files(&roots, |name| {
            is_header_name(name)
                || name.ends_with(b".def")
                || (![".o", ".obj", ".d"].iter().any(|end| name.ends_with(end.as_bytes()))
                    && namesakes.contains_key(name))
        });
        // Most are files that an editor has saved.
        let earliest = LazyCell::new(|| edges.iter().filter_map(|&edge| Some(self.record(edge)?.started)).min());
        new_files.retain(|new_file| {
            let is_other = |&node: &NodeId| graph.path(node) != new_file.path;
            let has_namesake =
                || namesakes.get(split(&new_file.path).1).is_some_and(|nodes| nodes.iter().any(is_other));
            let is_known = self
                .logs
                .database
                .file_record(hash(&new_file.path))
                .is_some_and(|file_record| file_record.stamp.exists());
            earliest.is_some_and(|earliest| new_file.time > earliest) && (!is_known || has_namesake())
        });
        drop((namesakes, earliest));
        let found = !new_files.is_empty() && self.withdraw_shadowed(&edges, &new_files, &given);
        if may_write && (!found || self.save().is_ok()) {
            // Without it they are only listed again.
            log_failure("the list of include directories", directories.save());
        }
        found
    }

    fn withdraw_shadowed(&mut self, edges: &[EdgeId], new_files: &[NewFile], given: &[Place]) -> bool {
        let latest = new_files.iter().map(|new_file| new_file.time).max().unwrap_or(0);
        let names: FxHashSet<&[u8]> = new_files.iter().map(|new_file| split(&new_file.path).1).collect();
        let (mut mentions, mut found) = (FxHashMap::<NodeId, Vec<Search>>::default(), false);
        for &edge in edges {
            let is_older = |record: &Record| record.state == Record::DONE && record.started < latest;
            let Some(record) = self.record(edge).filter(is_older) else { continue };
            let output = self.graph.outputs(edge)[0];
            let list = self.logs.deps.last_headers(&mut self.graph, Path::new(""), output);
            let (graph, manifest) = (&self.graph, &self.graph.manifest);
            let read = [manifest.nodes(edge, Role::Input, Role::Input), graph.header_list(&list)].concat();
            let (mut searches, mut namesakes) = (Vec::new(), Vec::new());
            for &node in &read {
                let path = graph.path(node);
                let scan = || {
                    let mut searches = Directives::scan(&text_of(path)).into_literal();
                    searches.retain(|search| names.contains(split(sought(search)).1));
                    searches
                };
                searches
                    .extend(mentions.entry(node).or_insert_with(scan).iter().map(|own| (split(path).0, own.clone())));
                namesakes.extend(names.contains(split(path).1).then_some(path));
            }
            if searches.is_empty() && namesakes.is_empty() {
                continue;
            }
            let places = places(&search_of(manifest, &manifest[edge]), given);
            // What no directive names came from the command line, as with `-include`.
            for path in &namesakes {
                if !searches.iter().any(|(_, own)| split(sought(own)).1 == split(path).1) {
                    let names = places
                        .iter()
                        .filter_map(|(_, directory)| path.strip_prefix(&directory[..])?.strip_prefix(b"/"));
                    let forced =
                        |name: &[u8]| Search { name: Name::Quoted(show(name).into()), is_test: false, is_next: false };
                    searches.extend(names.map(|name| (&b"."[..], forced(name))));
                }
            }
            let was_read = |stamp: Stamp| namesakes.iter().any(|path| disk::stat(path) == Ok(stamp));
            let is_shadowed = searches.iter().any(|(directory, directive)| {
                let is_searched = |place: &&Place| directive.name.is_quoted() || place.0 != Rank::Quoted as u8;
                let listed = places.iter().filter(is_searched).map(|(_, directory)| &directory[..]);
                let directories = directive.name.is_quoted().then_some(*directory).into_iter().chain(listed);
                let stamps =
                    directories.filter_map(|directory| disk::stat(&HOST.join(directory, sought(directive))).ok());
                let first = stamps.filter(Stamp::is_file).find(|&stamp| !(directive.is_next && was_read(stamp)));
                let first = first.filter(|&stamp| !was_read(stamp));
                new_files.iter().filter(|new_file| Some(new_file.stamp) == first && new_file.time > record.started).any(
                    |new_file| {
                        // The directive may be dead. A header of the build's own making must not cost a second build.
                        let has_namesake = namesakes.iter().any(|path| split(path).1 == split(&new_file.path).1);
                        has_namesake || !self.logs.database.was_building(new_file.time)
                    },
                )
            });
            if is_shadowed {
                self.logs.database.set_record(self.graph.key(output), Record { state: Record::SHADOWED, ..record });
                found = true;
            }
        }
        found
    }
}

fn sought(search: &Search) -> &[u8] {
    search.name.path().unwrap_or_default().as_bytes()
}
