//! Warns of keys that their target has no use for.
//!
//! Static and object libraries get no warning, since one switch of `kind` must be able to fold any library.

use crate::declaration::Declaration;
use crate::problem::{Problem, Problems};
use crate::project::Kind;
use crate::python;
use crate::span::syntax_at;

/// All that a library of headers takes, beside its `public` keys.
const OF_HEADERS: [&str; 5] = ["kind", "sources", "exclude", "deps", "link-flags"];

pub(crate) fn check(declaration: &Declaration, problems: &mut Problems) {
    let (table, kind) = (&declaration.table, declaration.kind());
    for (key, span) in table.keys() {
        let (owner, help) = match (kind, key) {
            (Kind::Static | Kind::Object, _) => return,
            (Kind::Headers, "include" | "defines" | "flags" | "std") => {
                ("a library of headers", format!("write `public.{key}`, which reaches its users"))
            }
            (Kind::Headers, _) if !key.starts_with("public.") && !OF_HEADERS.contains(&key) => {
                ("a library of headers", "remove it".to_owned())
            }
            (Kind::Module, "soversion") => ("a module", "remove it".to_owned()),
            (Kind::Executable, "soversion") => ("an executable", "remove it".to_owned()),
            (Kind::Shared, "undefined") => {
                ("a shared library", format!("add {}", syntax_at(span).key("kind", "\"module\"")))
            }
            (_, "package" | "abi3") if !python::is_module(table) => {
                ("this kind of library", format!("write {}", syntax_at(span).key("kind", "\"python\"")))
            }
            (Kind::Import, "static")
                if ["libs", "toolkit", "pkg-config"].iter().all(|key| table.get(key).is_none()) =>
            {
                (
                    "this import",
                    "name the archives in `libs`, or a CMake package's static targets in `targets`".to_owned(),
                )
            }
            _ => continue,
        };
        problems.warn(Problem::at(span, format!("`{key}` has no effect on {owner}")).help(help));
    }
}
