//! The crates know nothing of each other, as docs/architecture.md says, and the library can do without the command line.

use std::process::Command;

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
fn inner_crates_depend_on_none_but_the_engine() {
    let mut inner = dependencies(&["--package", "opforge"]);
    inner.retain(|name| name.starts_with("opforge"));
    inner.sort();
    inner.dedup();
    assert_eq!(inner.len(), 9, "{inner:?}");
    for package in inner {
        let mut ours = dependencies(&["--package", &package]);
        ours.retain(|name| name.starts_with("opforge"));
        assert_eq!(
            ours,
            Vec::from_iter(
                ["opforge-ninja", "opforge-remote", "opforge-watch"]
                    .contains(&package.as_str())
                    .then_some("opforge-engine")
            ),
            "{package}"
        );
    }
}

#[test]
fn without_default_features_there_is_no_command_line() {
    let is_for_terminals = |name: &String| {
        ["clap", "indicatif", "console", "signal-hook", "notify", "tokio", "tonic"].contains(&name.as_str())
    };
    assert!(dependencies(&["--package", "opforge"]).iter().any(is_for_terminals));
    assert!(!dependencies(&["--package", "opforge", "--no-default-features"]).iter().any(is_for_terminals));
}
