//! `.ninja_deps`, version 4: the headers of each output.
//!
//! After the header, each record is its size in bytes and then 32-bit words. A path is padded with NULs and ends with
//! the complement of its number. A list has the top bit of its size set, and holds the output's number, its date in two
//! words, and the numbers of its headers.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use bytemuck::{bytes_of_mut, cast_slice, cast_slice_mut};

use super::Journal;
use crate::disk::Time;
use crate::flag::Flag;
use crate::graph::Graph;
use crate::manifest::{NONE, NodeId};

const SIGNATURE: &[u8; 12] = b"# ninjadeps\n";
const VERSION: u32 = 4;
const IS_LIST: u32 = 1 << 31;
const LARGEST: usize = (1 << 19) - 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Deps {
    /// The output's date when they were recorded.
    pub date: Time,
    /// In [`Graph::headers`].
    pub list: Range<u32>,
}

#[derive(Default)]
pub(crate) struct DepsLog {
    pub journal: Journal,
    /// By number.
    nodes: Vec<NodeId>,
    /// By node, as is `lists`. Both may be shorter than the graph.
    numbers: Vec<u32>,
    lists: Vec<Option<Deps>>,
    written: usize,
    outputs: usize,
}

impl DepsLog {
    pub(super) fn new(journal: Journal) -> Self {
        Self { journal, ..Self::default() }
    }

    /// Returns what was there.
    fn clear(&mut self) -> Vec<Option<Deps>> {
        self.nodes = Vec::new();
        self.numbers = Vec::new();
        self.written = 0;
        self.outputs = 0;
        std::mem::take(&mut self.lists)
    }

    /// Returns a warning if there is one.
    pub(super) fn read(&mut self, graph: &mut Graph) -> io::Result<Option<&'static str>> {
        let earlier = self.clear();
        let Some((file, length)) = self.journal.open()? else { return Ok(None) };
        let mut reader = BufReader::with_capacity(128 << 10, file.take(length as u64));
        let mut header = [0_u32; 4];
        let is_whole = length >= 16 && reader.read_exact(cast_slice_mut(&mut header)).map(|()| true)?;
        if !is_whole || cast_slice::<_, u8>(&header[..3]) != SIGNATURE || header[3] != VERSION {
            self.journal.valid_length = Some(0);
            return Ok(Some(match header[3] {
                1 => "deps log version change; rebuilding",
                _ => "bad deps log signature or version; starting over",
            }));
        }
        graph.headers.reserve(if earlier.is_empty() { length / 4 + 4096 } else { 0 });
        let (mut offset, mut words) = (16, Vec::<u32>::new());
        while length - offset >= 4 {
            let mut head = 0_u32;
            reader.read_exact(bytes_of_mut(&mut head))?;
            let size = (head & !IS_LIST) as usize;
            if size > LARGEST.min(length - offset - 4) || !size.is_multiple_of(4) {
                break;
            }
            words.resize(size / 4, 0);
            reader.read_exact(cast_slice_mut(&mut words))?;
            let taken = if head & IS_LIST == 0 {
                self.take_path(graph, &words)
            } else {
                self.take_list(graph, &words, &earlier)
            };
            if taken.is_none() {
                break;
            }
            offset += size + 4;
        }
        self.journal.valid_length = (offset < length).then_some(offset as u64);
        Ok(self.journal.valid_length.map(|_| "premature end of file; recovering"))
    }

    fn take_path(&mut self, graph: &mut Graph, words: &[u32]) -> Option<()> {
        let (&check, padded) = words.split_last()?;
        let path = cast_slice::<_, u8>(padded).split(|&byte| byte == 0).next().filter(|path| !path.is_empty())?;
        // Two writers at once give two paths one number, or one path two.
        (!check as usize == self.nodes.len() && self.assign(graph.intern(path))).then_some(())
    }

    fn take_list(&mut self, graph: &mut Graph, words: &[u32], earlier: &[Option<Deps>]) -> Option<()> {
        let &[output, low, high, ref numbers @ ..] = words else { return None };
        let (output, start) = (*self.nodes.get(output as usize)?, graph.headers.len());
        let (nodes, unknown) = (&self.nodes[..], NodeId(NONE));
        graph.headers.extend(numbers.iter().map(move |&number| *nodes.get(number as usize).unwrap_or(&unknown)));
        if cast_slice(&graph.headers[start..]).contains(&NONE) {
            graph.headers.truncate(start);
            return None;
        }
        let mut list = start as u32..graph.headers.len() as u32;
        if let Some(Some(known)) = earlier.get(output.index())
            && graph.header_list(&known.list) == graph.header_list(&list)
        {
            list = known.list.clone();
            graph.headers.truncate(start);
        }
        self.set(output, Deps { date: (u64::from(high) << 32 | u64::from(low)) as Time, list });
        Some(())
    }

    /// Gives it the next number, unless it has one.
    fn assign(&mut self, node: NodeId) -> bool {
        self.numbers.resize(self.numbers.len().max(node.index() + 1), NONE);
        let is_new = self.numbers[node.index()] == NONE;
        if is_new {
            self.numbers[node.index()] = self.nodes.len() as u32;
            self.nodes.push(node);
        }
        is_new
    }

    fn set(&mut self, output: NodeId, deps: Deps) {
        self.lists.resize(self.lists.len().max(output.index() + 1), None);
        self.outputs += usize::from(self.lists[output.index()].replace(deps).is_none());
        self.written += 1;
    }

    pub(crate) fn get(&self, output: NodeId) -> Option<&Deps> {
        self.lists.get(output.index())?.as_ref()
    }

    /// The headers that were last reported for `output`, here or in a depfile that is found from `directory`. Empty if
    /// they cannot be read.
    pub(crate) fn last_headers(&self, graph: &mut Graph, directory: &Path, output: NodeId) -> Range<u32> {
        let list = match graph.producer(output) {
            Some(edge) if graph.manifest[edge].is(Flag::Deps) => self.get(output).map(|deps| deps.list.clone()),
            Some(edge) if graph.manifest[edge].is(Flag::Depfile) => {
                graph.read_depfile(directory, edge).ok().and_then(Result::ok)
            }
            _ => None,
        };
        list.unwrap_or_default()
    }

    /// Every path, in the order of the log.
    pub(crate) fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// Whether the manifest still asks for its headers.
    pub(crate) fn is_live(graph: &Graph, output: NodeId) -> bool {
        graph.producer(output).is_some_and(|edge| graph.manifest[edge].is(Flag::Deps))
    }

    pub(crate) fn append(&mut self, graph: &Graph, output: NodeId, deps: Deps) -> io::Result<()> {
        let is_same =
            |known: &Deps| known.date == deps.date && graph.header_list(&known.list) == graph.header_list(&deps.list);
        if self.get(output).is_some_and(is_same) {
            return Ok(());
        }
        let mut words = Vec::new();
        self.encode(graph, output, deps, &mut words)?;
        self.journal.append(&header(), cast_slice(&words))
    }

    fn encode(&mut self, graph: &Graph, output: NodeId, deps: Deps, words: &mut Vec<u32>) -> io::Result<()> {
        let headers = graph.header_list(&deps.list);
        if (headers.len() + 3) * 4 > LARGEST || headers.iter().any(|&node| graph.path(node).len() + 8 > LARGEST) {
            return Err(io::Error::other("a record would be too large"));
        }
        for &node in [output].iter().chain(headers) {
            if self.assign(node) {
                let (path, start) = (graph.path(node), words.len() + 1);
                words.push(path.len().next_multiple_of(4) as u32 + 4);
                words.resize(start + path.len().div_ceil(4), 0);
                cast_slice_mut(&mut words[start..])[..path.len()].copy_from_slice(path);
                words.push(!self.numbers[node.index()]);
            }
        }
        let size = (headers.len() as u32 + 3) * 4;
        words.extend([size | IS_LIST, self.numbers[output.index()], deps.date as u32, (deps.date >> 32) as u32]);
        words.extend(headers.iter().map(|header| self.numbers[header.index()]));
        self.set(output, deps);
        Ok(())
    }

    /// By ninja's measure.
    pub(super) fn is_bloated(&self) -> bool {
        self.written > (self.outputs * 3).max(1000)
    }

    pub(super) fn compact(&mut self, graph: &Graph) -> io::Result<()> {
        let (order, mut lists, mut words) = (std::mem::take(&mut self.nodes), self.clear(), Vec::new());
        for output in order.into_iter().filter(|&output| Self::is_live(graph, output)) {
            if let Some(deps) = lists.get_mut(output.index()).and_then(Option::take) {
                self.encode(graph, output, deps, &mut words)?;
            }
        }
        self.journal.replace(&[&header(), cast_slice(&words)])
    }
}

fn header() -> Vec<u8> {
    [&SIGNATURE[..], &VERSION.to_ne_bytes()].concat()
}
