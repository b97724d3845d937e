//! The crates know nothing of each other, as docs/architecture.md says, and the library can do without the command line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use regex_lite::Regex;

use crate::support::*;

fn dependencies(arguments: &[&str]) -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["tree", "--offline", "--edges", "normal", "--prefix", "none"])
        .args(arguments)
        .current_dir(repository());
    Run::of(&mut cargo)
        .expect(0)
        .stdout
        .lines()
        .skip(1)
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_crates_under_the_planner_know_nothing_of_each_other() {
    for package in ["manifests", "toolchains", "scan", "linkage", "report", "engine"] {
        let mut ours = dependencies(&["--package", &format!("opforge-{package}")]);
        ours.retain(|name| name.starts_with("opforge") && name != "opforge-base");
        assert_eq!(ours, [""; 0], "{package}");
    }
}

#[test]
fn without_default_features_there_is_no_command_line() {
    let is_for_terminals = |name: &String| {
        ["clap", "indicatif", "console", "signal-hook", "notify", "tokio", "tonic", "opforge-existing", "opforge-ninja"]
            .contains(&name.as_str())
    };
    assert!(dependencies(&["--package", "opforge"]).iter().any(is_for_terminals));
    assert!(!dependencies(&["--package", "opforge", "--no-default-features"]).iter().any(is_for_terminals));
}

/// The sets of a crate's top modules that import each other, directly or through a name that lib.rs exports.
fn module_cycles(source: &Path) -> Vec<BTreeSet<String>> {
    let pattern = |text| Regex::new(text).unwrap();
    let (comment, word, export) = (pattern("//.*"), pattern(r"\w+"), pattern(r"use (\w+)::([^;]*);"));
    let (path, tail) = (pattern(r"crate::(\w+|\{[^;]*\})"), pattern(r"::(\w+|\{[^}]*\})"));
    let mut texts = BTreeMap::<String, String>::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_some_and(|extension| extension == "rs") && !file.ends_with("tests.rs") {
            let module = file.strip_prefix(source).unwrap().iter().next().unwrap().to_str().unwrap();
            let text = std::fs::read_to_string(&file).unwrap();
            let code = comment.replace_all(text.split("\nmod tests {").next().unwrap(), "");
            texts.entry(module.trim_end_matches(".rs").to_owned()).or_default().push_str(&code);
        }
    }
    let mut graph = DiGraph::<&str, ()>::new();
    let modules: BTreeMap<&str, _> = texts.keys().map(|name| (name.as_str(), graph.add_node(name))).collect();
    let mut homes = modules.clone();
    for found in export.captures_iter(&texts["lib"]) {
        if let Some(&module) = modules.get(&found[1]) {
            for name in word.find_iter(found.get(2).unwrap().as_str()) {
                homes.entry(name.as_str()).or_insert(module);
            }
        }
    }
    for (name, text) in &texts {
        for found in path.captures_iter(text) {
            for first in word.find_iter(&tail.replace_all(&found[1], "")) {
                if let Some(&used) = homes.get(first.as_str()) {
                    graph.add_edge(modules[name.as_str()], used, ());
                }
            }
        }
    }
    let cycles = kosaraju_scc(&graph).into_iter().filter(|set| set.len() > 1);
    cycles.map(|set| set.into_iter().map(|node| graph[node].to_owned()).collect()).collect()
}

#[test]
fn no_crate_has_modules_that_import_each_other() {
    let planted = Project::new(
        "--- lib.rs\npub use b::Thing;\n--- a.rs\nuse crate::{Thing, c::d};\n--- b/mod.rs\nuse crate::a::f;\n--- c.rs\n--- d.rs\nuse crate::a;",
    );
    assert_eq!(module_cycles(&planted.root), [BTreeSet::from(["a".to_owned(), "b".to_owned()])]);

    let inner = std::fs::read_dir(repository().join("orchestrator")).unwrap().map(|entry| entry.unwrap().path());
    for package in inner.chain(["manifests", "toolchains"].map(|name| repository().join(name))) {
        assert_eq!(module_cycles(&package.join("src")), [], "{}", package.display());
    }
}
