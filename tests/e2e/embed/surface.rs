//! What the library shows to the programs that use it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn its_types_can_cross_threads() {
    fn cross<T: Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(move || value).join().unwrap()
    }
    let project = Project::new("--- a.c\nint a(void) { return 1; }");
    let library = cross(opforge::Library::new("a").sources(["a.c"]));
    let build = cross(opforge::Build::of(cross(opforge::Project::new(&project.root).library(library))));
    assert!(cross(build.check()).unwrap().success());
    assert_eq!(cross(build.run_with(|event| drop(cross(event.clone())))).unwrap().artifacts().len(), 1);
}

/// The paths of the types and traits that `value` names, at any depth. Each starts with its crate.
fn paths_named(api: &Value, value: &Value, found: &mut BTreeSet<Vec<String>>) {
    if let (Some(_), Some(id)) = (value.get("path").or(value.get("source")), value.get("id")) {
        found.extend(serde_json::from_value(api["paths"][id.to_string()]["path"].clone()).ok());
    }
    let inner = value.as_object().into_iter().flat_map(|object| object.values());
    for value in inner.chain(value.as_array().into_iter().flatten()) {
        paths_named(api, value, found);
    }
}

/// What an item's documentation names: in its signature, and in its members, fields, variants and methods.
fn paths_shown(api: &Value, id: &Value, found: &mut BTreeSet<Vec<String>>) {
    let Some(inner) = api["index"][id.to_string()]["inner"].as_object().and_then(|kinds| kinds.values().next()) else {
        return;
    };
    // Dependencies implement some of their traits for every type.
    if !inner["blanket_impl"].is_null() {
        return;
    }
    paths_named(api, inner, found);
    let lists = ["/items", "/impls", "/variants", "/kind/plain/fields", "/kind/struct/fields", "/kind/tuple"];
    for member in lists.iter().filter_map(|list| inner.pointer(list)?.as_array()).flatten() {
        paths_shown(api, member, found);
    }
}

/// rustdoc's JSON for a crate of the workspace, with the features that `opforge` gives it.
fn documentation(name: &str) -> Value {
    // The format is unstable. Only rustdoc is let use it, or Cargo would build some dependencies again.
    let scratch = Project::new("");
    let rustdoc = scratch.script("rustdoc", "RUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("doc --offline --no-deps --lib --package opforge --package".split(' ')).arg(name.replace('_', "-"));
    cargo.env("RUSTDOCFLAGS", "-Zunstable-options --output-format json");
    Run::of(cargo.env("RUSTDOC", rustdoc).current_dir(repository())).expect(0);
    let json = std::fs::read(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("../doc/{name}.json"))).unwrap();
    serde_json::from_slice(&json).unwrap()
}

#[test]
#[ignore = "slow"]
fn no_type_of_a_dependency_is_public() {
    let mut crates = BTreeMap::new();
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![vec!["opforge".to_owned()]]);
    let mut foreign = Vec::new();
    // Many of the types are defined in the workspace's other crates.
    while let Some(path) = waiting.pop() {
        let api: &Value = crates.entry(path[0].clone()).or_insert_with_key(|name| documentation(name));
        let (id, _) = api["paths"].as_object().unwrap().iter().find(|(_, item)| item["path"] == json!(path)).unwrap();
        let mut found = BTreeSet::new();
        paths_shown(api, &id.parse().unwrap(), &mut found);
        for named in found {
            let is_ours = named[0].starts_with("opforge");
            if !is_ours && !["std", "core", "alloc"].contains(&&*named[0]) {
                foreign.push(format!("{} shows {}", path.join("::"), named.join("::")));
            }
            if seen.insert(named.clone()) && is_ours {
                waiting.push(named);
            }
        }
    }
    assert_eq!(foreign, [""; 0]);
    let has_seen = |name: &str| seen.iter().any(|path| path.last().unwrap() == name);
    assert!(["Build", "Progress", "Duration"].map(has_seen) == [true; 3], "rustdoc's format has changed: {seen:?}");
}
