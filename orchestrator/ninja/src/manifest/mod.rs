//! A build.ninja and all that it includes, as flat tables that never change once they are read.

pub(crate) mod cache;
mod evaluate;
pub(crate) mod lexer;
mod parse;
mod statement;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use crate::disk::{self, Stamp};
use crate::flag::Flag;
use crate::names::Names;
pub(crate) use parse::{leading_number, parse, version_of};

/// The release of ninja whose language, logs and wording these are.
pub(crate) const VERSION: &str = "1.13.2";
/// Stands for a missing index in a table.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct NodeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct EdgeId(pub u32);

/// A string in [`Manifest::words`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Word(pub u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl EdgeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The words that every manifest starts with. A rule may bind the first [`RULE_KEYS`].
const FIRST_WORDS: [&str; 15] = [
    "command",
    "depfile",
    "deps",
    "description",
    "dyndep",
    "generator",
    "msvc_deps_prefix",
    "pool",
    "restat",
    "rspfile",
    "rspfile_content",
    "in",
    "in_newline",
    "out",
    "",
];
const RULE_KEYS: usize = 11;

impl Word {
    pub(crate) const COMMAND: Self = Self(0);
    pub(crate) const DEPFILE: Self = Self(1);
    pub(crate) const DEPS: Self = Self(2);
    pub(crate) const DESCRIPTION: Self = Self(3);
    const DYNDEP: Self = Self(4);
    const GENERATOR: Self = Self(5);
    pub(crate) const MSVC_DEPS_PREFIX: Self = Self(6);
    const POOL: Self = Self(7);
    const RESTAT: Self = Self(8);
    pub(crate) const RSPFILE: Self = Self(9);
    pub(crate) const RSPFILE_CONTENT: Self = Self(10);
    const IN: Self = Self(11);
    const IN_NEWLINE: Self = Self(12);
    const OUT: Self = Self(13);
    pub(crate) const EMPTY: Self = Self(14);
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Manifest {
    /// By node.
    pub paths: Names,
    /// By node: the edge that makes it, or [`NONE`].
    pub producers: Vec<u32>,
    /// By node, on Windows alone.
    backslashes: Vec<u64>,
    pub edges: Vec<Edge>,
    links: Vec<NodeId>,
    pub defaults: Vec<NodeId>,
    /// Generators repeat their flags for every object, and each is kept once.
    pub words: Names,
    pub rules: Vec<Rule>,
    pieces: Vec<Piece>,
    /// By scope: the one around it.
    parents: Vec<u32>,
    /// By scope and name.
    variables: FxHashMap<(u32, Word), Word>,
    /// Those of build statements, as names and values.
    bindings: Vec<[Word; 2]>,
    /// By pool; 0 is no limit.
    pub depths: Vec<u32>,
    /// The files that were read, by the names that they were given.
    pub files: Vec<Source>,
    warnings: Vec<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Source {
    pub stamp: Stamp,
    pub name: Word,
    /// Whether a later change is sure to show in the stamp.
    is_reliable: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rule {
    pub name: Word,
    pub scope: u32,
    /// By key: a range of pieces, which starts at [`NONE`] if the key is not bound.
    templates: [[u32; 2]; RULE_KEYS],
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    word: Word,
    is_variable: u32,
}

/// The number of the built-in rule.
pub(crate) const PHONY: u32 = 0;
/// The number of the built-in pool.
pub(crate) const CONSOLE: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Edge {
    pub command_hash: u64,
    pub rule: u32,
    pub pool: u32,
    dyndep: u32,
    scope: u32,
    bindings: [u32; 2],
    /// Where each [`Role`] starts in the links, and where the last ends.
    bounds: [u32; 7],
    flags: u32,
    /// What the command runs and where it looks for headers, as [`crate::command::Recipe`] gives them.
    pub programs: Word,
    pub search: Word,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Output,
    ImplicitOutput,
    Input,
    ImplicitInput,
    OrderOnly,
    Validation,
}

impl Edge {
    pub(crate) fn is(&self, flag: Flag) -> bool {
        self.flags & flag as u32 != 0
    }

    pub(crate) fn is_phony(&self) -> bool {
        self.rule == PHONY
    }

    pub(crate) fn dyndep(&self) -> Option<NodeId> {
        (self.dyndep != NONE).then_some(NodeId(self.dyndep))
    }
}

impl std::ops::Index<EdgeId> for Manifest {
    type Output = Edge;

    fn index(&self, edge: EdgeId) -> &Edge {
        &self.edges[edge.index()]
    }
}

impl Manifest {
    pub(crate) fn edge_ids(&self) -> impl Iterator<Item = EdgeId> + use<> {
        (0..self.edges.len() as u32).map(EdgeId)
    }

    /// Those of the roles from `first` to `last`.
    pub(crate) fn nodes(&self, edge: EdgeId, first: Role, last: Role) -> &[NodeId] {
        let bounds = &self[edge].bounds;
        &self.links[span([bounds[first as usize], bounds[last as usize + 1]])]
    }

    pub(crate) fn backslashes(&self, node: NodeId) -> u64 {
        self.backslashes.get(node.index()).copied().unwrap_or(0)
    }

    pub(crate) fn word(&self, word: Word) -> &[u8] {
        self.words.get(word.0)
    }

    pub(crate) fn rule_name(&self, edge: EdgeId) -> &[u8] {
        self.word(self.rules[self[edge].rule as usize].name)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &[u8]> {
        self.warnings.iter().map(|&warning| self.word(warning))
    }

    /// Whether its files, as seen from the current directory, are still those that were read.
    pub(crate) fn is_current(&self) -> bool {
        self.files.iter().all(|source| disk::stat(self.word(source.name)) == Ok(source.stamp))
    }

    /// Where the logs are; empty for the current directory.
    pub(crate) fn build_directory(&self) -> &[u8] {
        self.variable(0, b"builddir")
    }
}

fn span([start, end]: [u32; 2]) -> Range<usize> {
    start as usize..end as usize
}
