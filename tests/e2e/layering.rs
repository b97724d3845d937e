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
