//! What the library shows to the programs that use it.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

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

/// The crates of the types and traits that `value` names, at any depth.
fn crates_named<'a>(api: &'a Value, value: &Value, found: &mut BTreeSet<&'a str>) {
    if let (Some(_), Some(id)) = (value.get("path").or(value.get("source")), value.get("id")) {
        let owner = api["paths"][id.to_string()]["crate_id"].to_string();
        found.extend(api["external_crates"][owner]["name"].as_str());
    }
    let inner = value.as_object().into_iter().flat_map(|object| object.values());
    for value in inner.chain(value.as_array().into_iter().flatten()) {
        crates_named(api, value, found);
    }
}

#[test]
#[ignore = "slow"]
fn no_type_of_a_dependency_is_public() {
    // rustdoc's JSON is unstable. Only rustdoc is let use it, or Cargo would build some dependencies again.
    let scratch = Project::new("");
    let rustdoc = scratch.script("rustdoc", "RUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("rustdoc --offline --package opforge --lib -- -Zunstable-options --output-format json".split(' '));
    Run::of(cargo.env("RUSTDOC", rustdoc).current_dir(repository())).expect(0);
    let json = std::fs::read(Path::new(env!("CARGO_TARGET_TMPDIR")).join("../doc/opforge.json")).unwrap();
    let api: Value = serde_json::from_slice(&json).unwrap();

    let mut all = BTreeSet::new();
    for item in api["index"].as_object().unwrap().values().filter(|item| item["crate_id"] == 0) {
        // Dependencies implement some of their traits for every type.
        if item["inner"]["impl"]["blanket_impl"].is_null() {
            let mut found = BTreeSet::new();
            crates_named(&api, &item["inner"], &mut found);
            assert!(found.iter().all(|name| ["std", "core", "alloc"].contains(name)), "{found:?} in {}", item["span"]);
            all.extend(found);
        }
    }
    assert!(all.contains("std"), "rustdoc's format has changed, so nothing was checked");
}
