//! Which keys each table takes, and their types. docs/manifest.md describes them.

#[derive(Clone, Copy, Debug)]
pub(crate) enum Type {
    Text,
    Choice(&'static [&'static str]),
    Switch,
    /// Text, a number or a switch.
    Scalar,
    List,
    /// A list whose items may also be numbers.
    Words,
    Standard,
    Crt,
    Exports,
    Buckets,
}

/// Groups of keys, each under a dotted prefix.
pub(crate) type Schema = &'static [(&'static str, Keys)];
type Keys = &'static [(&'static str, Type)];

/// The top-level tables, each with whether it holds named tables.
pub(crate) const TABLES: &[(&str, bool, Schema)] = &[
    ("project", false, PROJECT),
    ("options", true, OPTION),
    ("alias", true, ALIAS),
    ("defaults", false, DEFAULTS),
    ("profile", true, PROFILE),
    ("library", true, LIBRARY),
    ("executable", true, EXECUTABLE),
    ("import", true, IMPORT),
    ("test", true, TEST),
    ("sycl", false, SYCL),
    ("cuda", false, CUDA),
    ("link", false, LINK),
    ("install", false, INSTALL),
    ("diagnostics", false, DIAGNOSTICS),
];

pub(crate) const PROJECT: Schema = &[("", &[("name", Type::Text), ("version", Type::Text)])];
pub(crate) const OPTION: Schema = &[(
    "",
    &[
        ("default", Type::Scalar),
        ("values", Type::Words),
        ("help", Type::Text),
        ("env", Type::Text),
        ("announce", Type::Switch),
    ],
)];
pub(crate) const ALIAS: Schema = &[("", &[("option", Type::Text), ("on", Type::Text), ("off", Type::Text)])];
pub(crate) const PROFILE: Schema = &[("", &[("inherits", Type::Text)]), ("", BUILD_KEYS)];
pub(crate) const TEST: Schema = &[(
    "",
    &[
        ("run", Type::Text),
        ("command", Type::List),
        ("args", Type::Words),
        ("env", Type::List),
        ("prints", Type::List),
        ("timeout", Type::Scalar),
    ],
)];
pub(crate) const INSTALL: Schema = &[("", &[("exclude", Type::List)])];
pub(crate) const LINK: Schema = &[(
    "",
    &[("cycles", Type::Choice(&["link", "merge", "error"])), ("infer", Type::Switch), ("host-first", Type::Switch)],
)];
pub(crate) const DIAGNOSTICS: Schema = &[("", &[("deny", Type::List), ("allow", Type::List)])];
pub(crate) const SYCL: Schema = &[("", SYCL_KEYS)];
pub(crate) const CUDA: Schema = &[("", CUDA_KEYS)];
pub(crate) const DEFAULTS: Schema = &[("", BUILD_KEYS)];
pub(crate) const EXECUTABLE: Schema =
    &[("", SOURCE_KEYS), ("", BUILD_KEYS), ("public.", USAGE_KEYS), ("sycl.", SYCL_KEYS), ("cuda.", CUDA_KEYS)];
pub(crate) const LIBRARY: Schema = &[
    ("", SOURCE_KEYS),
    ("", LIBRARY_KEYS),
    ("", BUILD_KEYS),
    ("public.", USAGE_KEYS),
    ("sycl.", SYCL_KEYS),
    ("cuda.", CUDA_KEYS),
];

pub(crate) const IMPORT: Schema =
    &[("", &[("include", Type::List), ("defines", Type::List), ("link-flags", Type::List), ("headers", Type::List)])];

const SOURCE_KEYS: Keys = &[("sources", Type::List), ("exclude", Type::List)];
const USAGE_KEYS: Keys = &[("include", Type::List), ("defines", Type::List), ("deps", Type::List)];
const BUILD_KEYS: Keys = &[
    ("language", Type::Choice(&["c", "c++", "sycl", "cuda", "hip"])),
    ("std", Type::Standard),
    ("include", Type::List),
    ("defines", Type::List),
    ("flags", Type::List),
    ("link-flags", Type::List),
    ("crt", Type::Crt),
    ("deps", Type::List),
];
const LIBRARY_KEYS: Keys = &[
    ("kind", Type::Choice(&["shared", "static", "object", "module", "headers"])),
    ("each", Type::Text),
    ("buckets", Type::Buckets),
    ("exports", Type::Exports),
    ("c-exports", Type::List),
];
const SYCL_KEYS: Keys = &[
    ("host-compiler", Type::Choice(&["sycl", "cxx"])),
    ("targets", Type::List),
    ("devices", Type::List),
    ("flags", Type::List),
    ("link-flags", Type::List),
];
const CUDA_KEYS: Keys = &[
    ("archs", Type::Words),
    ("rdc", Type::Switch),
    ("runtime", Type::Choice(&["static", "shared"])),
    ("flags", Type::List),
    ("link-flags", Type::List),
];

/// What other build tools call these keys, which no spelling distance would find.
pub(crate) const SYNONYMS: &[(&str, &str)] = &[
    ("srcs", "sources"),
    ("src", "sources"),
    ("files", "sources"),
    ("dependencies", "deps"),
    ("depends", "deps"),
    ("links", "deps"),
    ("type", "kind"),
    ("standard", "std"),
    ("cflags", "flags"),
    ("cxxflags", "flags"),
    ("copts", "flags"),
    ("ldflags", "link-flags"),
    ("libs", "link-flags"),
    ("definitions", "defines"),
];

pub(crate) fn keys(schema: Schema) -> impl Iterator<Item = (String, Type)> {
    schema.iter().flat_map(|(prefix, keys)| keys.iter().map(move |(key, kind)| (format!("{prefix}{key}"), *kind)))
}

pub(crate) fn type_of(schema: Schema, key: &str) -> Option<Type> {
    schema.iter().find_map(|(prefix, keys)| {
        let rest = key.strip_prefix(prefix)?;
        keys.iter().find(|(name, _)| *name == rest).map(|(_, kind)| *kind)
    })
}
