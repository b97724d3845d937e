//! A finding: its cause, its place and its fix.

pub use opforge_base::Severity;
use serde::{Deserialize, Serialize};

use crate::names::{qualified, readable};

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    DllCycle = "dll-cycle",
    UndeclaredUse = "undeclared-use",
    UnresolvedSymbol = "unresolved-symbol",
    DuplicateSymbol = "duplicate-symbol",
    MissingExport = "missing-export",
    CAbiMismatch = "c-abi-mismatch",
    DataImport = "data-import",
    ThreadLocalImport = "thread-local-import",
    SplitSingleton = "split-singleton",
    SplitSection = "split-section",
    InitOrder = "init-order",
    DuplicateKernel = "duplicate-kernel",
    DeviceSymbol = "device-symbol",
    CrtMismatch = "crt-mismatch",
    NameCollision = "name-collision",
    ExportLimit = "export-limit",
    SizeLimit = "size-limit",
    PathTooLong = "path-too-long",
    UnexportedApi = "unexported-api",
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// An object does not say at which line.
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub code: Code,
    #[serde(with = "opforge_base::StoredSeverity")]
    pub severity: Severity,
    pub message: String,
    pub libraries: Vec<String>,
    pub symbol: Option<String>,
    /// The symbol without its parameters, by which a scan finds its line.
    pub name: Option<String>,
    pub place: Option<Place>,
    /// Whether it rests on more than a guess.
    pub certain: bool,
    /// Further facts, a line each.
    pub notes: Vec<String>,
    pub help: String,
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

impl Diagnostic {
    pub fn new(code: Code, severity: Severity, message: String, help: impl Into<String>) -> Self {
        Self {
            code,
            severity,
            message,
            libraries: Vec::new(),
            symbol: None,
            name: None,
            place: None,
            certain: true,
            notes: Vec::new(),
            help: help.into(),
        }
    }

    pub fn libraries<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: indexmap::IndexSet<&str> = names.into_iter().collect();
        Self { libraries: names.into_iter().map(str::to_owned).collect(), ..self }
    }

    /// Takes the name as a linker or a scan gives it.
    pub fn symbol(self, name: &str) -> Self {
        Self { symbol: Some(readable(name)), name: Some(qualified(name)), ..self }
    }

    /// A guess is at most a warning, since it must never stop a build.
    pub fn guess_unless(self, certain: bool) -> Self {
        if certain { self } else { Self { certain, severity: self.severity.min(Severity::Warning), ..self } }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

/// Names in a sentence: "`a`", "`a` and `b`", or "`a`, `b`, `c` and 166 more".
pub fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 4;
    let names: indexmap::IndexSet<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    let mut names: Vec<String> = names.into_iter().collect();
    if names.len() > SHOWN {
        let more = names.len() - (SHOWN - 1);
        names.splice(SHOWN - 1.., [format!("{more} more")]);
    }
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// "`a` uses", or "`a` and `b` use".
pub fn list_users(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let is_one = names.iter().all(|name| name.as_ref() == names[0].as_ref());
    format!("{} {}", list(names), if is_one { "uses" } else { "use" })
}
