//! Spells the edits that a message proposes, in the language that the project is written in. All come in backticks.

/// The keys that have a method in the Rust builder, which takes the value as TOML writes it.
const METHODS: [&str; 14] = [
    "sources",
    "exclude",
    "include",
    "defines",
    "flags",
    "link-flags",
    "deps",
    "public.include",
    "public.defines",
    "public.deps",
    "c-exports",
    "each",
    "std",
    "exports",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// A manifest, built from the command line.
    #[default]
    Toml,
    /// A manifest, built by pip or another caller of the Python backend.
    Pip,
    Rust,
}

impl Syntax {
    /// For what is declared in `file`.
    pub fn of_file(file: &str) -> Self {
        if file.ends_with(".rs") { Self::Rust } else { Self::Toml }
    }

    /// What the whole is called.
    pub fn whole(self) -> &'static str {
        self.choose("manifest", "project")
    }

    /// For a sentence that the other methods cannot make.
    pub fn choose<T>(self, toml: T, rust: T) -> T {
        if self == Self::Rust { rust } else { toml }
    }

    /// `name` is dotted, as `library.ops`.
    pub fn table(self, name: &str) -> String {
        match (self, name.split_once('.')) {
            (Self::Toml | Self::Pip, _) => format!("`[{name}]`"),
            (_, Some(("library", name))) => format!("`Library::new({name:?})`"),
            (_, Some(("executable", name))) => format!("`Executable::new({name:?})`"),
            _ => format!("`{name}`"),
        }
    }

    /// A key of the table at hand. `value` must read the same in both languages.
    pub fn key(self, key: &str, value: &str) -> String {
        match (self, key) {
            (Self::Toml | Self::Pip, _) => format!("`{key} = {value}`"),
            (_, "exports") if !value.starts_with('[') => format!("`.export_{}()`", value.trim_matches('"')),
            _ if METHODS.contains(&key) => format!("`.{}({value})`", key.replace(['-', '.'], "_")),
            _ => format!("`.set({key:?}, {value})`"),
        }
    }

    /// A key of a table such as `link`, of which a project has one.
    pub fn key_under(self, table: &str, key: &str, value: &str) -> String {
        match self {
            Self::Toml | Self::Pip => format!("`{key} = {value}` under `[{table}]`"),
            Self::Rust => format!("`Project::set(\"{table}.{key}\", {value})`"),
        }
    }

    /// What chooses an option's value for one build.
    pub fn option_setter(self) -> &'static str {
        match self {
            Self::Toml => "-D",
            Self::Pip => "--config-settings",
            Self::Rust => "Build::option",
        }
    }

    /// The choice of an option's value for one build.
    pub fn option(self, name: &str, value: &str) -> String {
        self.choose(format!("`{} {name}={value}`", self.option_setter()), format!("`.option({name:?}, {value:?})`"))
    }

    /// Another choice for one build, by the name of its flag.
    pub fn flag(self, name: &str) -> String {
        self.choose(format!("`--{name}`"), format!("`Build::{}`", name.replace('-', "_")))
    }
}

#[cfg(test)]
mod tests {
    use super::Syntax::{Pip, Rust, Toml};

    #[test]
    fn an_edit_is_spelled_in_either_language() {
        let edits = |syntax: super::Syntax| {
            let keys = [("public.deps", r#"["a"]"#), ("exports", r#""all""#), ("kind", r#""headers""#)];
            let others =
                [syntax.table("library.a"), syntax.key_under("link", "infer", "true"), syntax.option("a", "b")];
            [keys.map(|(key, value)| syntax.key(key, value)), others].concat().join(" ").replace('`', "")
        };
        let toml =
            r#"public.deps = ["a"] exports = "all" kind = "headers" [library.a] infer = true under [link] -D a=b"#;
        assert_eq!(edits(Toml), toml);
        assert_eq!(edits(Pip), toml.replace("-D", "--config-settings"));
        let rust = r#".public_deps(["a"]) .export_all() .set("kind", "headers") Library::new("a") "#;
        assert_eq!(edits(Rust), format!(r#"{rust}Project::set("link.infer", true) .option("a", "b")"#));
    }
}
