//! What one translation unit defines and uses.
//!
//! Nothing here changes when a function's body does, unless it comes to use something new. That is what lets such an
//! edit relink one library.

use opforge_base::symbols::without_arguments;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Place;
use crate::names;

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
    pub startup: Startup,
    /// Whether it has mutable data of its own, even if only a `static`.
    pub has_state: bool,
    /// On ELF, the functions and undefined names whose address it takes, sorted.
    pub addressed: Vec<String>,
    /// Its sections that a registry may be gathered in, sorted.
    pub sections: Vec<String>,
    /// The names that `.symver` defines, with the version where that is the default one.
    pub versions: Vec<(String, Option<String>)>,
    /// The linker compiles it again, unless it is patched.
    pub is_lto: bool,
    /// It is no object, and stands for what a binary's link flags and prebuilt libraries use.
    pub is_outside: bool,
    /// What its source defines that another may define differently. These come from a scan, not from the object.
    pub inline_definitions: Vec<InlineDefinition>,
}

/// A class, inline function or template, as a source defines it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InlineDefinition {
    /// Qualified, without template arguments.
    pub name: String,
    /// Empty for a class.
    pub signature: String,
    pub place: Place,
    /// Equal for definitions that are written alike.
    pub digest: u64,
    /// It is in the source file, and not in a header.
    pub is_in_source: bool,
    /// The project has another of its name and signature that differs, and not only by the macros of one header.
    pub has_namesake: bool,
    /// Its source has other functions of its name.
    pub is_overloaded: bool,
}

/// What an object does when it is loaded and unloaded. Setting up `<iostream>` does not count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Startup {
    /// Initialisers in the order in which they run, and finalisers in the reverse of theirs.
    pub hooks: Vec<Hook>,
    /// The undefined names that its initialisers reach, each with whether it is called.
    pub uses: Vec<(String, bool)>,
    /// The variables that its initialisers fill, and the functions that reach those, sorted.
    pub builds: Vec<String>,
    /// Whether it registers destructors or other exit handlers.
    pub exits: bool,
    /// Whether it does so outside its initialisers, as a function's static does.
    pub exits_late: bool,
}

/// An entry of `.init_array`, `.fini_array` or their like.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hook {
    pub is_finaliser: bool,
    pub priority: u16,
    /// For an inline or template variable's, the name that its copies share.
    pub key: Option<String>,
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
    /// An instance of a template that the source instantiates explicitly, and so no passing copy.
    pub instantiated: bool,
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
    /// A C variable with no initial value, under `-fcommon`. The largest wins.
    Common,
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
    /// Declared with ELF's hidden visibility, so its code counts on finding it in the same binary.
    pub hidden: bool,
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
    /// Takes the qualified names of the templates that its source instantiates explicitly, which only a scan shows.
    pub fn mark_instantiations(&mut self, templates: &[String]) {
        for template in templates {
            let identifier = names::last_identifier(template);
            let copies = self.definitions.iter_mut().filter(|definition| definition.binding == Binding::Inline);
            for definition in copies.filter(|it| identifier.starts_with("operator") || it.name.contains(identifier)) {
                let qualified = names::qualified(&names::behind_thunk(&definition.name));
                let plain = without_arguments(&qualified);
                let rest = plain.strip_prefix(template.as_str()).filter(|_| qualified.contains('<'));
                definition.instantiated |= rest.is_some_and(|rest| {
                    rest.is_empty() || rest.starts_with("::") || identifier.starts_with("operator")
                });
            }
        }
    }

    pub(crate) fn place(&self) -> Place {
        Place { file: self.source.clone(), line: None }
    }

    pub(crate) fn defines(&self, name: &str) -> bool {
        self.definitions.iter().any(|definition| definition.name == name)
    }

    pub(crate) fn refers_to(&self, name: &str) -> bool {
        self.references.iter().any(|reference| reference.name == name)
    }

    /// Whether it has an initialiser whose place in the order can be observed.
    pub(crate) fn starts(&self) -> bool {
        if self.scanned { self.initialisers } else { self.startup.hooks.iter().any(|hook| !hook.is_finaliser) }
    }

    pub(crate) fn finishes(&self) -> bool {
        self.startup.exits || self.startup.hooks.iter().any(|hook| hook.is_finaliser)
    }

    /// Its kernels are registered with the runtime of the binary that it is in.
    pub(crate) fn has_device_code(&self) -> bool {
        self.device_linked || self.refers_to("__cudaRegisterFatBinary") || self.refers_to("__hipRegisterFatBinary")
    }
}

impl Definition {
    pub fn new(name: impl Into<String>, class: Class, binding: Binding) -> Self {
        let name = name.into();
        Self { name, class, binding, size: 0, hidden: false, marked: false, instantiated: false, certain: true }
    }

    /// Whether any source that uses it would have it too.
    pub(crate) fn is_copy(&self) -> bool {
        self.binding == Binding::Inline && !self.instantiated
    }
}

impl Binding {
    pub(crate) fn can_be_overridden(self) -> bool {
        matches!(self, Self::Common | Self::Weak)
    }
}

impl Reference {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), weak: false, imported: false, hidden: false, device: false, certain: true }
    }
}
