//! The libraries and executables as they were declared.

use opforge_base::Syntax;
pub use opforge_base::{Abi, Cycles, Exports, Kind};

use crate::diagnostic::Place;

#[derive(Clone, Debug)]
pub struct Layout {
    pub nodes: Vec<Node>,
    pub abi: Abi,
    pub cycles: Cycles,
    pub infer: bool,
    pub host_first: bool,
    /// Whether a library can call another that it does not load at once.
    pub can_defer: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub kind: Kind,
    pub family: Option<String>,
    pub deps: Vec<Dependency>,
    /// `None` is everything for a plain library, and nothing for a family's member or a library that is absorbed.
    pub exports: Option<Exports>,
    pub c_exports: Vec<(String, Place)>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug)]
pub struct Dependency {
    pub node: usize,
    pub public: bool,
    /// In the file of its node's place.
    pub line: u32,
}

impl Node {
    pub(crate) fn is_annotated(&self) -> bool {
        self.exports == Some(Exports::Annotated)
    }

    /// The language in which it is declared.
    pub fn syntax(&self) -> Syntax {
        Syntax::of_file(&self.place.file)
    }

    /// Help that adds `value` to one of its keys.
    pub fn advise(&self, key: &str, value: &str) -> String {
        format!("add {} to {}", self.syntax().key(key, &format!("[\"{value}\"]")), self.declaration())
    }

    /// The table in which the user would change it, in backticks.
    pub fn declaration(&self) -> String {
        let section = if self.kind == Kind::Executable { "executable" } else { "library" };
        self.syntax().table(&format!("{section}.{}", self.declared_name()))
    }

    pub fn declared_name(&self) -> &str {
        self.family.as_ref().unwrap_or(&self.name)
    }
}
