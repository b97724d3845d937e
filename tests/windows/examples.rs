//! The per-op example, built and run with Windows tools.

use crate::fixture::*;

const PRINTED: &str = "4 ops registered\nscaled: 2 4 6 8\nmean square: 30\n";

fn builds_runs_and_follows_an_edit(project: &Project) {
    assert_eq!(project.run(&[]), PRINTED);
    let dlls = ["host.dll", "op-MeanSquare.dll", "op-Noop.dll", "op-Scale.dll", "op-Square.dll"];
    let built = listing(&project.built("bin"));
    assert!(dlls.iter().all(|dll| built.contains(&(*dll).to_owned())), "{built:?}");
    project.is_up_to_date();
    project.edit("ops/Square.cpp", "value * value", "value + value");
    let run = project.build(&[]);
    assert_eq!(
        (run.subjects("compile"), run.subjects("link")),
        (vec!["ops/Square.cpp".into()], vec!["op-Square".into()])
    );
    assert_eq!(project.run(&[]), PRINTED.replace("30", "10"));
}

#[test]
fn with_visual_studio() {
    let project = Project::copy_of("examples/hello-ops").on_windows();
    builds_runs_and_follows_an_edit(&project);

    project.edit("opforge.toml", "mean square: 30", "mean square: 10");
    project.human(&["test"]).expect(0).says(&["1 passed"]);
    project.human(&["install", "--prefix", "../in stall"]).expect(0);
    project.human(&["clean"]).expect(0);
    assert!(!project.built("bin").exists() && !project.built("obj").exists());
    let installed = project.root.join("../in stall/bin/hello.exe");
    assert!(Run::of(&mut project.tool(installed)).expect(0).stdout.starts_with("4 ops"));
}

#[test]
fn with_llvm() {
    builds_runs_and_follows_an_edit(&Project::copy_of("examples/hello-ops").on_windows().with("CXX", "clang-cl"));
}
