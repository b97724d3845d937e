//! Takes the stamps of many files at once, on several threads. An error is left for the scan to report.

use opforge_base::{Directory, par_for_each};
use rustc_hash::FxHashMap;

use crate::disk::{self, Stamp};
use crate::graph::Graph;
use crate::manifest::{EdgeId, Manifest, NONE, NodeId, Role};
use crate::paths::to_path;

/// Small enough to share the work evenly, and large enough to be worth a thread.
const BATCH: usize = 512;
/// Opening and closing a directory costs what is saved on this many of its files.
const WORTH_OPENING: usize = 6;

/// By node, the stamps of the files that `targets` need. This thread does `meanwhile` before it joins in.
pub(super) fn needed_by<T>(
    manifest: &Manifest,
    targets: &[NodeId],
    meanwhile: impl FnOnce() -> T,
) -> (Vec<Option<Stamp>>, T) {
    let (mut is_needed, mut is_entered) = (vec![false; manifest.paths.len()], vec![false; manifest.edges.len()]);
    let mut left = targets.to_vec();
    while let Some(node) = left.pop() {
        is_needed[node.index()] = true;
        let edge = manifest.producers[node.index()];
        if edge != NONE && !std::mem::replace(&mut is_entered[edge as usize], true) {
            left.extend(manifest.nodes(EdgeId(edge), Role::Output, Role::Validation));
        }
    }
    // The room to spare is for headers.
    let mut stamps = Vec::with_capacity(is_needed.len() * 2);
    stamps.resize(is_needed.len(), None);
    let result = fill(&mut stamps, |index| is_needed[index].then(|| manifest.paths.get(index as u32)), meanwhile);
    (stamps, result)
}

/// Adds every header of the log, unless the targets are so small a part of the build that most would not be needed.
/// This thread first does `meanwhile`, with the stamps that were there.
pub(super) fn headers<T>(
    graph: &Graph,
    stamps: &mut Vec<Option<Stamp>>,
    meanwhile: impl FnOnce(&[Option<Stamp>]) -> T,
) -> T {
    let first = stamps.len();
    if stamps.iter().flatten().count() < first / 4 {
        return meanwhile(stamps);
    }
    stamps.resize(graph.node_count(), None);
    let paths: Vec<_> = graph.nodes().skip(first).map(|node| graph.path(node)).collect();
    let (known, headers) = stamps.split_at_mut(first);
    fill(headers, |index| Some(paths[index]), || meanwhile(known))
}

fn fill<'a, T>(
    stamps: &mut [Option<Stamp>],
    path: impl Fn(usize) -> Option<&'a [u8]> + Sync,
    meanwhile: impl FnOnce() -> T,
) -> T {
    let threads = stamps.len() / BATCH + 1;
    let look = |batches: &mut dyn Iterator<Item = (usize, &mut [Option<Stamp>])>| {
        for (number, batch) in batches {
            fill_batch(batch, |index| path(number * BATCH + index));
        }
    };
    par_for_each(stamps.chunks_mut(BATCH).enumerate(), threads, look, meanwhile)
}

fn fill_batch<'a>(stamps: &mut [Option<Stamp>], path: impl Fn(usize) -> Option<&'a [u8]>) {
    let mut directories = FxHashMap::<&[u8], Vec<_>>::default();
    for (index, path) in (0..stamps.len()).filter_map(|index| Some((index, path(index)?))) {
        let parent = &path[..memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)];
        directories.entry(parent).or_default().push((index, path));
    }
    for (parent, files) in directories {
        let place = to_path(parent);
        let directory = (files.len() >= WORTH_OPENING && !parent.is_empty()).then(|| Directory::open(&place));
        for (index, path) in files {
            let quick = directory.as_ref().and_then(|directory| disk::stat_in(directory, &path[parent.len()..]));
            stamps[index] = quick.or_else(|| disk::stat(path).ok());
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::paths::to_bytes;

    #[test]
    fn files_that_share_a_directory_get_the_stamps_of_a_plain_look() {
        let root = tempfile::tempdir().unwrap();
        let place = |name: &str| root.path().join(name);
        std::fs::create_dir(place("directory")).unwrap();
        std::fs::write(place("file"), "text").unwrap();
        std::fs::File::create(place("old")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        for (link, target) in [("link", "file"), ("dangling", "absent"), ("circle", "circle")] {
            std::os::unix::fs::symlink(target, place(link)).unwrap();
        }
        let names = ["file", "old", "directory", "link", "dangling", "circle", "absent", ""];
        let paths =
            ["", "absent/", "file/"].map(|directory| names.map(|name| place(&format!("{directory}{name}")))).concat();
        let mut stamps = vec![None; paths.len()];
        fill(&mut stamps, |index| Some(to_bytes(&paths[index])), || ());
        for (path, stamp) in paths.iter().zip(&stamps) {
            assert_eq!(*stamp, disk::stat(to_bytes(path)).ok(), "{}", path.display());
        }
        assert_eq!(stamps[3].unwrap().size, 4);
    }
}
