//! The names by which CMake and pkg-config know a package and its libraries.

use std::io;

use indexmap::IndexMap;

use crate::package::Package;

/// Where a debug build goes, in a prefix that also holds a release.
pub(crate) const DEBUG_DIRECTORY: &str = "debug";

/// For a file that a user asks for by name. Both tools take any letter there, but few marks.
pub(crate) fn file_name(name: &str) -> String {
    name.replace(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_.+-".contains(c), "_")
}

/// For a CMake target, which must be ASCII. Any other character becomes its number, as in `u52A0`.
pub(crate) fn identifier(name: &str) -> String {
    let spelled = |c: char| if c.is_ascii() { c.to_string() } else { format!("u{:04X}", u32::from(c)) };
    file_name(name).chars().map(spelled).collect()
}

/// Fails if two libraries would get one name.
pub(crate) fn check(package: &Package<'_>) -> io::Result<()> {
    let mut names = IndexMap::new();
    for name in package.libraries.iter().flat_map(|library| library.family.into_iter().chain([library.name])) {
        if let Some(other) = names.insert(identifier(name), name).filter(|other| *other != name) {
            let own = identifier(name);
            return Err(io::Error::other(format!(
                "`{other}` and `{name}` would both be `{own}` in the package, so one must be renamed"
            )));
        }
    }
    Ok(())
}
