//! Which keys each table takes, and their types. docs/manifest.md describes them.

#[derive(Clone, Copy, Debug)]
pub(crate) enum Type {
    Text,
    Choice(&'static [&'static str]),
    Switch,
    /// Text, a number, a switch or a list.
    Default,
    List,
    /// A list whose items may also be numbers.
    Words,
    /// One standard, or one for C and one for C++.
    Standard,
    /// Text or a whole number.
    Version,
    Crt,
    Exports,
    Buckets,
    /// A program with its arguments, or a list of those.
    Commands,
    /// Text, or a list.
    Variable,
    /// Tables of [`FILE`]'s keys, by glob.
    Files,
    /// A table of [`Type::Axis`], by macro.
    Matrix,
    /// A list of texts, numbers or switches.
    Axis,
}

/// Groups of keys, each under a dotted prefix.
pub(crate) type Schema = &'static [(&'static str, Keys)];
type Keys = &'static [(&'static str, Type)];

/// The top-level tables, each with whether it holds named tables.
pub(crate) const TABLES: &[(&str, bool, Schema)] = &[
    ("project", false, PROJECT),
    ("options", true, OPTION),
    ("alias", true, ALIAS),
    ("variables", true, VARIABLE),
    ("defaults", false, DEFAULTS),
    ("profile", true, PROFILE),
    ("library", true, LIBRARY),
    ("executable", true, EXECUTABLE),
    ("import", true, IMPORT),
    ("generate", true, GENERATE),
    ("test", true, TEST),
    ("c", false, HOST),
    ("cxx", false, HOST),
    ("sycl", false, SYCL),
    ("cuda", false, CUDA),
    ("hip", false, HIP),
    ("link", false, LINK),
    ("install", false, INSTALL),
    ("diagnostics", false, DIAGNOSTICS),
];

/// The top-level tables whose keys a target can also give under their names.
pub(crate) const LANGUAGES: [(&str, Schema); 5] =
    [("c", HOST), ("cxx", HOST), ("sycl", SYCL), ("cuda", CUDA), ("hip", HIP)];

/// These groups, and the keys that say how a source is compiled.
macro_rules! with_languages {
    ($($group:expr),*) => {[
        $($group,)*
        ("", COMPILE_KEYS),
        ("c.", HOST_KEYS),
        ("cxx.", HOST_KEYS),
        ("sycl.", SYCL_KEYS),
        ("sycl.", PASS_KEYS),
        ("cuda.", CUDA_KEYS),
        ("cuda.", PASS_KEYS),
        ("hip.", HIP_KEYS),
        ("hip.", PASS_KEYS),
    ]};
}

pub(crate) const PROJECT: Schema = &[("", &[("name", Type::Text), ("version", Type::Text), ("format", Type::Version)])];
pub(crate) const OPTION: Schema = &[(
    "",
    &[
        ("default", Type::Default),
        ("values", Type::Words),
        ("help", Type::Text),
        ("env", Type::Text),
        ("announce", Type::Switch),
    ],
)];
pub(crate) const ALIAS: Schema = &[("", &[("option", Type::Text), ("on", Type::Text), ("off", Type::Text)])];
pub(crate) const VARIABLE: Schema = &[("", &[("", Type::Variable)])];
pub(crate) const PROFILE: Schema = &with_languages![("", &[("inherits", Type::Text)]), ("", BUILD_KEYS)];
pub(crate) const GENERATE: Schema = &[(
    "",
    &[
        ("command", Type::Commands),
        ("inputs", Type::List),
        ("outputs", Type::List),
        ("stdout", Type::Text),
        ("depfile", Type::Text),
        ("env", Type::List),
        ("deps", Type::List),
        ("templates", Type::List),
        ("values", Type::List),
    ],
)];
pub(crate) const TEST: Schema = &[(
    "",
    &[
        ("run", Type::Text),
        ("command", Type::List),
        ("args", Type::Words),
        ("env", Type::List),
        ("prints", Type::List),
        ("timeout", Type::Version),
    ],
)];
pub(crate) const INSTALL: Schema = &[("", &[("exclude", Type::List), ("rpath", Type::List)])];
pub(crate) const LINK: Schema = &[(
    "",
    &[("cycles", Type::Choice(&["link", "merge", "error"])), ("infer", Type::Switch), ("host-first", Type::Switch)],
)];
pub(crate) const DIAGNOSTICS: Schema = &[("", &[("deny", Type::List), ("allow", Type::List)])];
const HOST: Schema = &[("", HOST_KEYS)];
const SYCL: Schema = &[("", SYCL_KEYS), ("", PASS_KEYS)];
const CUDA: Schema = &[("", CUDA_KEYS), ("", PASS_KEYS)];
const HIP: Schema = &[("", HIP_KEYS), ("", PASS_KEYS)];
pub(crate) const DEFAULTS: Schema = &with_languages![("", BUILD_KEYS)];
pub(crate) const FILE: Schema = &with_languages![];
pub(crate) const EXECUTABLE: Schema = &with_languages![("", SOURCE_KEYS), ("", BUILD_KEYS), ("public.", USAGE_KEYS)];
pub(crate) const LIBRARY: Schema =
    &with_languages![("", SOURCE_KEYS), ("", LIBRARY_KEYS), ("", BUILD_KEYS), ("public.", USAGE_KEYS)];
pub(crate) const IMPORT: Schema = &[("", IMPORT_KEYS), ("", USAGE_KEYS)];
pub(crate) const TOOLCHAIN: Schema = &[
    ("", PROGRAMS),
    (
        "",
        &[
            ("target", Type::Text),
            ("sysroot", Type::Text),
            ("flags", Type::List),
            ("link-flags", Type::List),
            ("env", Type::List),
        ],
    ),
];
pub(crate) const PROGRAMS: Keys = &[
    ("c", Type::List),
    ("cxx", Type::List),
    ("sycl", Type::List),
    ("cuda", Type::List),
    ("hip", Type::List),
    ("rc", Type::List),
    ("archiver", Type::List),
    ("linker", Type::List),
];

const IMPORT_KEYS: Keys = &[
    ("toolkit", Type::Choice(&["cuda", "rocm", "sycl", "mkl", "python", "torch", "pybind11", "nanobind", "numpy"])),
    ("pkg-config", Type::List),
    ("cmake", Type::Text),
    ("targets", Type::List),
    ("components", Type::List),
    ("root", Type::Text),
    ("libs", Type::List),
    ("version", Type::Version),
    ("static", Type::Switch),
    ("bundle", Type::Switch),
    ("link-flags", Type::List),
    ("headers", Type::List),
];
const SOURCE_KEYS: Keys = &[
    ("sources", Type::List),
    ("exclude", Type::List),
    ("file", Type::Files),
    ("matrix", Type::Matrix),
    ("output", Type::Text),
];
const USAGE_KEYS: Keys = &[
    ("include", Type::List),
    ("defines", Type::List),
    ("flags", Type::List),
    ("deps", Type::List),
    ("std", Type::Standard),
];
const COMPILE_KEYS: Keys = &[
    ("language", Type::Choice(&["c", "c++", "sycl", "cuda", "hip"])),
    ("std", Type::Standard),
    ("include", Type::List),
    ("defines", Type::List),
    ("flags", Type::List),
    ("try-flags", Type::List),
    ("lto", Type::Switch),
];
const BUILD_KEYS: Keys = &[
    ("link-flags", Type::List),
    ("crt", Type::Crt),
    ("deps", Type::List),
    ("soversion", Type::Version),
    ("pch", Type::List),
];
const LIBRARY_KEYS: Keys = &[
    ("kind", Type::Choice(&["shared", "static", "object", "module", "python", "headers"])),
    ("each", Type::Text),
    ("buckets", Type::Buckets),
    ("exports", Type::Exports),
    ("c-exports", Type::List),
    ("undefined", Type::List),
    ("package", Type::Text),
    ("abi3", Type::Text),
];
const HOST_KEYS: Keys = &[("flags", Type::List)];
const PASS_KEYS: Keys =
    &[("flags", Type::List), ("host-flags", Type::List), ("device-flags", Type::List), ("link-flags", Type::List)];
const SYCL_KEYS: Keys = &[
    ("host-compiler", Type::Choice(&["sycl", "cxx"])),
    ("precompile", Type::Switch),
    ("targets", Type::List),
    ("devices", Type::List),
    ("backend-flags", Type::List),
];
const CUDA_KEYS: Keys = &[
    ("archs", Type::Words),
    ("only-archs", Type::Words),
    ("rdc", Type::Switch),
    ("runtime", Type::Choice(&["static", "shared"])),
];
const HIP_KEYS: Keys = &[("archs", Type::List), ("only-archs", Type::List), ("rdc", Type::Switch)];

/// Lists that a nearer table replaces, where others append.
pub(crate) fn is_replaced(key: &str) -> bool {
    [".archs", ".only-archs", ".targets", ".devices"].iter().any(|end| key.ends_with(end))
}

/// Keys that hold a standard for each language, of which a nearer table may replace one.
pub(crate) fn is_standard(key: &str) -> bool {
    key == "std" || key == "public.std"
}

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
    ("libraries", "libs"),
    ("output-name", "output"),
    ("output_name", "output"),
    ("precompiled-headers", "pch"),
    ("path", "libs"),
    ("prefix", "root"),
    ("commands", "command"),
    ("run", "command"),
    ("soname", "soversion"),
    ("version", "soversion"),
    ("c++.flags", "cxx.flags"),
    ("cc", "c"),
    ("c++", "cxx"),
    ("ar", "archiver"),
    ("nvcc", "cuda"),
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
