//! Writes the values and chooses the names in a draft of a manifest.

use rustc_hash::FxHashSet;

/// JSON's strings are TOML's too.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn list<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let items: Vec<String> = items.map(quoted).collect();
    match items.join(", ") {
        line if line.len() <= 100 => format!("[{line}]"),
        _ => format!("[\n  {},\n]", items.join(",\n  ")),
    }
}

/// Takes the first of `preferred`, `other`, `preferred-2` and so on that is free. `when` is a key in every table.
pub fn unused_name(taken: &mut FxHashSet<String>, preferred: &str, other: Option<String>) -> String {
    let numbered = (2..).map(|number| format!("{preferred}-{number}"));
    let mut names = [preferred.to_owned()].into_iter().chain(other).chain(numbered);
    names.find(|name| name != "when" && taken.insert(name.clone())).unwrap_or_default()
}
