//! Looks at many files at once, on several threads. What cannot be looked at is left for the scan to report.

use crate::disk::{self, Stamp};
use crate::graph::Graph;
use crate::manifest::{EdgeId, Manifest, NONE, NodeId, Role};

/// Small enough to share the work evenly, and large enough to be worth a thread.
const BATCH: usize = 512;

/// By node, the stamps of the files that `targets` need. This thread does `meanwhile` before it joins in.
pub(super) fn behind<T>(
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
pub(super) fn headers(graph: &Graph, stamps: &mut Vec<Option<Stamp>>) {
    let first = stamps.len();
    if stamps.iter().flatten().count() >= first / 4 {
        stamps.resize(graph.node_count(), None);
        let paths: Vec<_> = graph.nodes().skip(first).map(|node| graph.path(node)).collect();
        fill(&mut stamps[first..], |index| Some(paths[index]), || ());
    }
}

fn fill<'a, T>(
    stamps: &mut [Option<Stamp>],
    path: impl Fn(usize) -> Option<&'a [u8]> + Sync,
    meanwhile: impl FnOnce() -> T,
) -> T {
    let threads = stamps.len() / BATCH + 1;
    let look = |batches: &mut dyn Iterator<Item = (usize, &mut [Option<Stamp>])>| {
        for (number, batch) in batches {
            for (index, stamp) in batch.iter_mut().enumerate() {
                *stamp = path(number * BATCH + index).and_then(|path| disk::stat(path).ok());
            }
        }
    };
    opforge_engine::share(stamps.chunks_mut(BATCH).enumerate(), threads, look, meanwhile)
}
