//! For `--timings`: when each command ran, and the longest chain of commands that it waited for.

use std::collections::hash_map::Entry;
use std::time::Instant;

use opforge_engine::{Chain, Span};
use rustc_hash::FxHashMap;

use crate::command::{entries, kind_of};
use crate::flag::Flag;
use crate::graph::Graph;
use crate::manifest::EdgeId;

#[derive(Default)]
pub(crate) struct Timeline {
    pub spans: Vec<Span>,
    /// The chain that ends with each edge which has run, or which is phony and has been asked for.
    chains: FxHashMap<EdgeId, Chain>,
}

impl Timeline {
    /// Edges are numbered anew when the manifest is read again.
    pub(super) fn begin_build(&mut self) {
        self.chains.clear();
    }

    pub(super) fn add(&mut self, graph: &Graph, edge: EdgeId, start: Instant, peak_memory: u64) {
        let own = graph.manifest[edge];
        let subject = graph.name(graph.outputs(edge)[0]).into_owned();
        let kind = match subject.rsplit('.').next() {
            Some("o" | "obj" | "gch" | "pch") if own.is(Flag::Compiles) => "compile",
            Some("a" | "lib") => "archive",
            Some("ddi") => "generate",
            _ if own.is(Flag::Compiles) && entries(graph.manifest.word(own.programs)).any(|it| kind_of(it) != 0) => {
                "link"
            }
            _ => "generate",
        };
        let (behind, duration) = (self.behind(graph, edge), start.elapsed());
        self.chains.insert(edge, Chain { length: behind.length + duration, last: Some(self.spans.len()) });
        self.spans.push(Span { kind: kind.into(), subject, start, duration, peak_memory, behind });
    }

    /// Looks through phony edges, with a stack since they may be nested deeply.
    fn behind(&mut self, graph: &Graph, edge: EdgeId) -> Chain {
        let producers = |edge| graph.inputs(edge).filter_map(|input| graph.producer(input));
        let mut stack = vec![(edge, false)];
        while let Some((current, is_entered)) = stack.pop() {
            if is_entered {
                let longest = producers(current).filter_map(|it| self.chains.get(&it)).max().copied();
                self.chains.insert(current, longest.unwrap_or_default());
            } else if let Entry::Vacant(entry) = self.chains.entry(current) {
                entry.insert(Chain::default());
                stack.push((current, true));
                let is_open = |it: &EdgeId| graph.manifest[*it].is_phony() && !self.chains.contains_key(it);
                stack.extend(producers(current).filter(is_open).map(|it| (it, false)));
            }
        }
        self.chains[&edge]
    }
}
