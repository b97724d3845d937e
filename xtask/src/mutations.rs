//! Plants one bug at a time in a copy of the engine, and sees that the model test catches each.

use std::fs;
use std::path::Path;

use crate::Result;
use crate::processes::{cargo, repository};

pub(crate) const USAGE: &str = "
    Plants bugs in a copy of the engine, and fails unless the model test catches every one.";

/// What goes wrong, the file, and the text that is replaced.
const BUGS: &[(&str, &str, &str, &str)] = &[
    ("only a newer date counts", "files.rs", "if stamp == known.0 =>", "if stamp.modified <= known.0.modified =>"),
    ("a stamp is trusted within its tick", "files.rs", "is_output || !stamp.is_racy(now)", "stamp.changed <= now"),
    ("a save between the stamp and the hash is missed", "files.rs", "if stamp == Some(before) {", "if true {"),
    ("a known input may change during the run", "job.rs", "=> *before == seen,", "=> true,"),
    ("a new header may change during the run", "job.rs", "stamp.is_racy(start)", "stamp.is_racy(i64::MAX)"),
    ("absent files are not inputs", "job.rs", "read.chain(consulted)", "read.chain(consulted.take(0))"),
    ("an old output passes for a new one", "job.rs", "self.disk.remove(&path)?;", ""),
    (
        "variables are not in the key",
        "action.rs",
        "in command.environment.iter() {",
        "in command.environment.iter().take(0) {",
    ),
    ("the list of inputs is not compared", "dirty_check.rs", "|| !lists(&record.inputs, &action.inputs)", ""),
    (
        "outputs are not compared",
        "dirty_check.rs",
        "record.outputs.iter().find_map",
        "record.outputs.iter().take(0).find_map",
    ),
    ("a save after the last check is missed", "schedule/mod.rs", "!self.is_still_fresh()", "false"),
    (
        "an action does not wait for its inputs",
        "schedule/walk.rs",
        "graph[id].inputs.iter()",
        "graph[id].inputs.iter().take(1)",
    ),
    ("the state is appended to after damage", "state/mod.rs", "if !rest.is_empty()", "if false"),
    ("a killed tool is not run again", "dispatch/mod.rs", "|| starved && !ended.running.demand.alone", ""),
];

pub(crate) fn run(_: &[String]) -> Result {
    let work = repository().join("target/mutations");
    let engine = work.join("orchestrator/engine");
    let _ = fs::remove_dir_all(&engine);
    copy(&repository().join("orchestrator/engine"), &engine)?;
    copy(&repository().join("orchestrator/base"), &work.join("orchestrator/base"))?;
    fs::copy(repository().join("Cargo.lock"), work.join("Cargo.lock"))?;
    // The same workspace, with only the engine and what it needs.
    let manifest = fs::read_to_string(repository().join("Cargo.toml"))?;
    let (_, rest) = manifest.split_once("[workspace.package]").ok_or("the workspace has changed")?;
    let members = "[workspace]\nresolver = '3'\nmembers = ['orchestrator/*']\n[workspace.package]";
    fs::write(work.join("Cargo.toml"), format!("{members}{rest}"))?;

    if let Some(failure) = test(&work)? {
        return Err(format!("the test fails with no bug planted: {failure}").into());
    }
    let mut missed = 0;
    for (bug, file, right, wrong) in BUGS {
        let path = engine.join("src").join(file);
        let text = fs::read_to_string(&path)?;
        if text.matches(right).count() != 1 {
            return Err(format!("{file} no longer holds `{right}` once").into());
        }
        fs::write(&path, text.replace(right, wrong))?;
        let failure = test(&work)?;
        fs::write(&path, text)?;
        missed += usize::from(failure.is_none());
        println!("{bug}: {}", failure.map_or("MISSED".to_owned(), |failure| format!("caught, {failure}")));
    }
    if missed == 0 { Ok(()) } else { Err(format!("{missed} of {} bugs were missed", BUGS.len()).into()) }
}

/// How the model test failed, if it did. A bug that does not compile is an error.
fn test(work: &Path) -> Result<Option<String>> {
    let mut command = cargo();
    command.args(["test", "-q", "--offline", "--test", "model", "--target-dir", "target"]).current_dir(work);
    let ended = command.output()?;
    let stdout = String::from_utf8_lossy(&ended.stdout);
    match stdout.split_once(", after:\n") {
        _ if ended.status.success() => Ok(None),
        Some((before, after)) => {
            let (what, seed) = (before.lines().last().unwrap_or(""), after.lines().next().unwrap_or(""));
            Ok(Some(format!("{seed}: {what}")))
        }
        None => Err(format!("{stdout}{}", String::from_utf8_lossy(&ended.stderr)).into()),
    }
}

fn copy(from: &Path, to: &Path) -> Result {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (from, to) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        if from.is_dir() { copy(&from, &to)? } else { fs::write(to, fs::read(from)?)? }
    }
    Ok(())
}

#[test]
fn each_bug_has_one_place_in_the_engine() {
    for (_, file, right, _) in BUGS {
        let text = fs::read_to_string(repository().join("orchestrator/engine/src").join(file)).unwrap();
        assert_eq!(text.matches(right).count(), 1, "`{right}` in {file}");
    }
}
