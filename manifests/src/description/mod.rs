//! A project that is described in Rust: the manifest's keys, each with the call that set it.
//!
//! They enter where the parsed TOML does, and are checked as that is. Each key has a span that stands for its call, so
//! a mistake is reported in the Rust source.

mod keys;

use std::sync::{Arc, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use opforge_base::{Digest, Hasher, text};
use toml::de::{DeTable, DeValue};
use typed_arena::Arena;

use crate::entries::Value;
use crate::problem::{Problem, Problems};
use crate::span::{FIRST_SPAN, Location, Span};
use keys::{Call, Content};
pub use keys::{Data, Keys};

#[derive(Debug)]
pub struct Description {
    keys: Keys,
    /// One for each key and item, a table or list before what it holds.
    calls: Vec<Call>,
    /// By the name that rustc gave it, the path and the text of a source. They are sought when first needed.
    sources: IndexMap<&'static str, OnceLock<(Utf8PathBuf, String)>>,
    digest: Digest,
}

impl Description {
    pub fn new(keys: Keys) -> Self {
        let (mut calls, mut hasher) = (Vec::new(), Hasher::default());
        gather(&keys, &mut calls, &mut hasher);
        let sources = calls.iter().map(|call| (call.file(), OnceLock::new())).collect();
        Self { keys, calls, sources, digest: hasher.finish() }
    }

    /// Tells this project from the others of one build script, and outlasts most edits.
    pub fn first_target(&self) -> &str {
        self.keys.first_under("library").or(self.keys.first_under("executable")).unwrap_or("")
    }

    /// Of all its keys and calls.
    pub(crate) fn digest(&self) -> Digest {
        self.digest
    }

    /// The span of the call that began it.
    pub(crate) fn origin() -> Span {
        span_of(0)
    }

    pub(crate) fn table<'a>(&self, texts: &'a Arena<Arc<str>>, problems: &mut Problems) -> DeTable<'a> {
        match convert(&self.keys, &mut 0, texts, problems).into_inner() {
            DeValue::Table(table) => table,
            _ => DeTable::new(),
        }
    }

    /// The name of the method that was called. The text is empty where the source is not at hand.
    pub(crate) fn locate(&self, span: &Span) -> Location<'_> {
        let call = self.calls[span.start - FIRST_SPAN];
        let (path, text) = self.sources[call.file()].get_or_init(|| read_source(call.file()));
        let text = text.lines().nth(call.line() as usize - 1).unwrap_or("");
        let start = text.char_indices().nth(call.column() as usize - 1).map_or(0, |(start, _)| start);
        let end = text[start..].find('(').map_or(text.len(), |length| start + length);
        Location { path, line: call.line(), text, columns: start..end }
    }
}

fn span_of(call: usize) -> Span {
    FIRST_SPAN + call..FIRST_SPAN + call + 1
}

fn gather(keys: &Keys, calls: &mut Vec<Call>, hasher: &mut Hasher) {
    calls.push(keys.call);
    hasher.field(keys.call.to_string());
    match &keys.content {
        Content::Text(text) => _ = hasher.list(["text", text]),
        Content::Bare(text) | Content::Invalid(text) => _ = hasher.list(["bare", text]),
        Content::List(items) => {
            hasher.list(["list", &items.len().to_string()]);
            for item in items {
                gather(item, calls, hasher);
            }
        }
        Content::Table(table) => {
            hasher.field("table").list(table.keys());
            for inner in table.values() {
                gather(inner, calls, hasher);
            }
        }
    }
}

/// `next` counts the calls as [`gather`] lists them.
fn convert<'a>(keys: &Keys, next: &mut usize, texts: &'a Arena<Arc<str>>, problems: &mut Problems) -> Value<'a> {
    let span = span_of(*next);
    *next += 1;
    let value = match &keys.content {
        Content::Text(text) => DeValue::String(text.clone().into()),
        // Only its parser can make one of toml's integers.
        Content::Bare(text) => {
            DeValue::parse(texts.alloc(text.as_str().into())).expect("a switch or a whole number").into_inner()
        }
        Content::List(items) => DeValue::Array(items.iter().map(|item| convert(item, next, texts, problems)).collect()),
        Content::Table(table) => {
            let mut converted = DeTable::new();
            for (name, inner) in table {
                let value = convert(inner, next, texts, problems);
                converted.insert(toml::Spanned::new(value.span(), name.clone().into()), value);
            }
            DeValue::Table(converted)
        }
        Content::Invalid(reason) => {
            problems.error(Problem::at(&span, reason));
            DeValue::Table(DeTable::new())
        }
    };
    Value::new(span, value)
}

/// rustc names a file from the top of its workspace, which is the package's directory or one above it.
fn read_source(name: &str) -> (Utf8PathBuf, String) {
    let here = std::env::current_dir().ok().and_then(|here| Utf8PathBuf::try_from(here).ok());
    let package = opforge_base::env::var("CARGO_MANIFEST_DIR").map(Utf8PathBuf::from);
    let directories = package.iter().chain(&here).flat_map(|directory| directory.ancestors());
    let path = directories.map(|directory| directory.join(name)).find(|path| path.is_file());
    let bytes = path.as_ref().and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    (path.unwrap_or_else(|| Utf8Path::new(name).to_owned()), text::decode(&bytes).into_owned())
}
