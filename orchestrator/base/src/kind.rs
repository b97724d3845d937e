//! The kinds of target, and the choices that decide how they are linked.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Shared,
    Static,
    Object,
    Module,
    Headers,
    Executable,
    /// A prebuilt library.
    Import,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exports {
    All,
    Annotated,
    Patterns(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cycles {
    Link,
    Merge,
    Error,
}

impl Kind {
    /// Whether the linker makes a file of it.
    pub fn is_linked(self) -> bool {
        matches!(self, Self::Shared | Self::Module | Self::Executable)
    }
}
