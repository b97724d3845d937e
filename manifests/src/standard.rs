//! The language standards: `std`, and `public.std`, which raises it.

/// Each language's in the order of their years.
pub(crate) const NAMES: &[&str] =
    &["c++98", "c++03", "c++11", "c++14", "c++17", "c++20", "c++23", "c++26", "c89", "c90", "c99", "c11", "c17", "c23"];

/// Its place among [`NAMES`], whether or not it is a `gnu` form.
pub(crate) fn rank(standard: &str) -> Option<usize> {
    let plain = standard.replacen("gnu", "c", 1);
    NAMES.iter().position(|name| *name == plain)
}

/// The one for C or for C++, of a key's value, which may hold both.
pub(crate) fn of_language(value: &str, cxx: bool) -> Option<&str> {
    value.split(' ').find(|standard| standard.contains("++") == cxx)
}

/// `new`, and from `old` the standard of a language that it leaves out.
pub(crate) fn merge(old: &str, new: &str) -> String {
    let both = [false, true].into_iter().filter_map(|cxx| of_language(new, cxx).or(of_language(old, cxx)));
    both.collect::<Vec<_>>().join(" ")
}

/// The standard that was `chosen`, raised to the newest of `least`. With none chosen, the compiler's default must not
/// be lowered: that is C++14 or later, and for C the GNU dialect, which declares more than the strict one.
pub(crate) fn raise<'a>(chosen: Option<&str>, least: impl Iterator<Item = &'a str>) -> Option<String> {
    let Some(least) = least.max_by_key(|standard| rank(standard)) else { return chosen.map(str::to_owned) };
    let year = least.trim_start_matches("gnu").trim_start_matches('c');
    match chosen {
        Some(chosen) if rank(chosen) >= rank(least) => Some(chosen.to_owned()),
        Some(chosen) if chosen.starts_with("gnu") => Some(format!("gnu{year}")),
        Some(_) => Some(least.to_owned()),
        None if least.contains("++") => (rank(least) > rank("c++14")).then(|| least.to_owned()),
        None if rank(least) > rank("c17") => Some(format!("gnu{year}")),
        None => Some("gnu17".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_least_standard_only_raises() {
        for (chosen, least, expected) in [
            (Some("c++17"), "c++20 c++11", Some("c++20")),
            (Some("gnu++17"), "c++20", Some("gnu++20")),
            (Some("c++23"), "c++20", Some("c++23")),
            (Some("c++98"), "c++11", Some("c++11")),
            (None, "c++17", Some("c++17")),
            (None, "c++11", None),
            (None, "c99", Some("gnu17")),
        ] {
            assert_eq!(raise(chosen, least.split(' ')).as_deref(), expected, "{chosen:?} and {least}");
        }
    }
}
