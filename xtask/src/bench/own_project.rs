//! A clean build of a project of the caller's, against ninja running the very same commands.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::Bench;
use super::timing::measure;
use crate::Result;

/// A command that opforge reported. For a compile or a device link that is the driver's, whichever way it was made.
struct Step {
    argv: Vec<String>,
    output: String,
    source: Option<String>,
    is_link: bool,
}

pub(super) fn run(bench: &Bench<'_>, project: &Path, target: f64) -> Result {
    let mut build = bench.command("", "opforge build --message-format json --build-dir");
    let ours = measure(build.arg(bench.root.join("out")).current_dir(project))?;
    let steps: Vec<Step> = ours.printed.lines().filter_map(step).collect();
    let binaries = || steps.iter().filter(|step| step.is_link).map(|step| project.join(&step.output));
    let symbols = || measure(bench.command("", "nm --dynamic --just-symbols").args(binaries()));
    let expected = symbols()?.printed;

    let theirs = measure(&mut hand_to_ninja(bench, project, &ours.printed, "ninja")?)?;
    if symbols()?.printed != expected {
        return Err("the two builds' binaries have different symbols".into());
    }
    bench.judge("clean build", "s", [ours.seconds, theirs.seconds], target);
    Ok(())
}

/// Deletes what a clean build with these JSON `events` made, and returns a ninja that makes it again by the same
/// commands. Its files go into the case's `directory`.
pub(super) fn hand_to_ninja(bench: &Bench<'_>, project: &Path, events: &str, directory: &str) -> Result<Command> {
    let steps: Vec<Step> = events.lines().filter_map(step).collect();
    for step in &steps {
        std::fs::remove_file(project.join(&step.output))?;
    }
    let file = format!("{directory}/build.ninja");
    bench.write(&file, ninja_file(&bench.root.join(directory), project, &steps)?)?;
    let mut ninja = bench.ninja("", "-f");
    ninja.arg(bench.root.join(file)).current_dir(project);
    Ok(ninja)
}

fn step(line: &str) -> Option<Step> {
    let event: Value = line.parse().ok()?;
    let argv: Vec<String> = serde_json::from_value(event["command"].clone()).ok()?;
    let output = event["output"].as_str()?.to_owned();
    let is_wanted = !argv.is_empty() && !["stage", "precompile", "generate"].contains(&event["kind"].as_str()?);
    let source = event["subject"].as_str().filter(|_| event["kind"] == "compile").map(str::to_owned);
    is_wanted.then(|| Step { argv, output, source, is_link: event["kind"] == "link" })
}

/// A step comes after each earlier one whose output it names, itself or in a response file.
fn ninja_file(directory: &Path, project: &Path, steps: &[Step]) -> Result<String> {
    let path = |path: &str| path.replace('$', "$$").replace(' ', "$ ").replace(':', "$:");
    let mut text = format!("builddir = {}\nrule run\n command = $line\n", path(&directory.to_string_lossy()));
    for (index, Step { argv, output, source, .. }) in steps.iter().enumerate() {
        let unfolded = |word: &String| std::fs::read_to_string(project.join(word.strip_prefix('@')?)).ok();
        let words: String = argv.iter().map(|word| unfolded(word).unwrap_or_else(|| word.clone())).collect();
        let is_named = |step: &&Step| words.contains(step.output.rsplit('/').next().unwrap_or_default());
        let earlier = steps[..index].iter().filter(is_named).map(|step| &step.output);
        let source = source.iter().filter(|source| project.join(source).exists());
        let inputs: Vec<String> = earlier.chain(source).map(|input| path(input)).collect();
        let line = shlex::try_join(argv.iter().map(String::as_str))?.replace('$', "$$");
        writeln!(text, "build {}: run {}\n line = {line}", path(output), inputs.join(" "))?;
    }
    Ok(text)
}
