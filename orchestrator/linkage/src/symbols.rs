//! What one translation unit defines and uses.
//!
//! Nothing here changes when a function's body does, unless it comes to use something new. That is what lets such an
//! edit relink one library.

use serde::{Deserialize, Serialize};

use crate::diagnostic::Place;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols {
    pub source: String,
    /// Tells apart the compiles of one source.
    pub object: String,
    /// Read from the source and not from its object, so what it lacks may be there all the same.
    pub scanned: bool,
    pub definitions: Vec<Definition>,
    pub references: Vec<Reference>,
    /// Whether it runs code when it is loaded.
    pub initialisers: bool,
    /// Whether it went into a device link, which counts on its being linked.
    pub device_linked: bool,
    pub kernels: Vec<Kernel>,
    /// What its `/DEFAULTLIB` directives name.
    pub default_libraries: Vec<String>,
    /// What it adds to an image, rounded down.
    pub mebibytes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub class: Class,
    pub binding: Binding,
    /// Of a variable; 0 for a function.
    pub size: u64,
    /// ELF's hidden visibility, which no version script can undo.
    pub hidden: bool,
    /// The source asks for it to be exported.
    pub marked: bool,
    /// False for what a scan only guesses, here and below.
    pub certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Function,
    Variable,
    Constant,
    ThreadLocal,
}

/// In the order in which a linker prefers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Binding {
    Strong,
    Weak,
    /// One of the copies of an inline or template entity.
    Inline,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
    /// It may stay undefined.
    pub weak: bool,
    /// Declared `dllimport`.
    pub imported: bool,
    /// From device code. Only a scan shows these; otherwise the device link does.
    pub device: bool,
    pub certain: bool,
}

/// A SYCL kernel, by the name that the runtime finds it under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// Where its code is written, which is equal for the sources that share it. An object does not say.
    pub origin: Option<Place>,
    pub certain: bool,
}

impl Symbols {
    pub(crate) fn place(&self) -> Place {
        Place { file: self.source.clone(), line: None }
    }
}

impl Definition {
    pub fn new(name: impl Into<String>, class: Class, binding: Binding) -> Self {
        Self { name: name.into(), class, binding, size: 0, hidden: false, marked: false, certain: true }
    }
}

impl Reference {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), weak: false, imported: false, device: false, certain: true }
    }
}
