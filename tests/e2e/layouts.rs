//! One project in every layout and for every target.

use crate::support::*;

const EXPECTED: &str = "4 ops registered\nscaled: 2 4 6 8\nmean square: 30\n";

fn every_layout_prints_the_same(project: Project) {
    for (index, (layout, libraries)) in [("separate", 5), ("buckets", 3), ("merged", 1)].into_iter().enumerate() {
        let options = ["-D", &format!("layout={layout}")];
        let run = project.build(&options);
        assert_eq!(project.execute(&run.artifact("hello"), &[]), EXPECTED, "{layout}");
        assert_eq!(run.findings(), [""; 0]);
        assert_eq!(run.subjects("compile").len(), if index == 0 { 6 } else { 0 }, "a layout recompiles nothing");
        let directory = listing(run.artifact("host").parent().unwrap());
        let is_ours = |name: &&String| name.contains("host") || name.contains("op-") || name.contains("ops-");
        assert_eq!(
            directory.iter().filter(is_ours).count(),
            libraries,
            "the last layout's files are gone: {directory:?}"
        );
        assert_eq!(project.build(&options).actions(), [""; 0]);
    }
}

fn a_body_edit_compiles_one_file_and_links_one_library(project: Project) {
    project.build(&[]);
    project.edit("ops/Square.cpp", "value * value", "value * value * value");
    let run = project.build(&[]);
    assert_eq!(run.subjects("compile"), ["ops/Square.cpp"]);
    assert_eq!(run.subjects("link"), ["op-Square"]);
    assert!(project.execute(&run.artifact("hello"), &[]).ends_with("mean square: 200\n"));

    project.edit("host/host.cpp", "ops registered", "ops in all");
    let run = project.build(&[]);
    assert_eq!((run.subjects("compile"), run.subjects("link")), (vec!["host/host.cpp".into()], vec!["host".into()]));
    assert!(project.execute(&run.artifact("hello"), &[]).starts_with("4 ops in all\n"));
}

macro_rules! for_toolchains {
    ($($(#[$needs:meta])? $name:ident: $setup:expr,)*) => {$(
        mod $name {
            use super::*;

            fn project() -> Project {
                let setup: fn(Project) -> Project = $setup;
                setup(Project::copy_of("examples/hello-ops"))
            }

            $(#[$needs])?
            #[test]
            fn layouts() {
                every_layout_prints_the_same(project());
            }

            $(#[$needs])?
            #[test]
            fn body_edit() {
                a_body_edit_compiles_one_file_and_links_one_library(project());
            }
        }
    )*};
}

for_toolchains! {
    gcc: |project| project,
    #[requires(clang)]
    clang_with_lld: |project| project.with("CXX", "clang++").with("LDFLAGS", "-fuse-ld=lld"),
    gcc_with_gold: |project| project.with("LDFLAGS", "-fuse-ld=gold"),
    #[requires(clang, wine)]
    clang_cl: |project| project.for_target(MSVC),
    #[requires(mingw, wine)]
    mingw: |project| project.for_target(MINGW),
    #[requires(clang, python, wine)]
    cl_stand_in: |project| project.with_stand_ins("en"),
}

#[test]
fn a_comment_compiles_one_file_and_links_nothing() {
    let project = Project::copy_of("examples/hello-ops");
    project.build(&[]);
    project.edit("ops/Scale.cpp", "namespace hello {", "namespace hello {  // ops");
    assert_eq!(project.build(&[]).actions(), ["compile ops/Scale.cpp"]);
}

#[requires(clang, mingw)]
#[test]
fn a_new_use_relinks_its_two_ends_and_no_bystander() {
    for target in TARGETS {
        let project = Project::copy_of("examples/hello-ops").for_target(target);
        project.build(&[]);
        project.edit(
            "ops/Square.cpp",
            "{ map(values, count, Square{}); }",
            "{ if (count < 0) fail(\"count\"); map(values, count, Square{}); }",
        );
        assert_eq!(project.build(&[]).subjects("link"), ["host", "op-Square"], "{target}");
    }
}

#[test]
fn a_removed_op_is_deleted_but_nobody_elses_file_is() {
    let project = Project::copy_of("examples/hello-ops");
    project.build(&[]);
    std::fs::write(project.built("lib/libmine.so"), "mine").unwrap();
    std::fs::remove_file(project.root.join("ops/Noop.cpp")).unwrap();
    assert!(project.output_of("hello", &[]).starts_with("3 ops"));
    assert_eq!(
        listing(&project.built("lib")),
        ["libhost.so", "libmine.so", "libop-MeanSquare.so", "libop-Scale.so", "libop-Square.so"]
    );
}

#[requires(clang, mingw, wine)]
#[test]
fn the_debug_profile_runs_on_every_target() {
    for target in TARGETS {
        let project = Project::copy_of("examples/hello-ops").for_target(target);
        let run = project.build(&["--profile", "debug"]);
        assert!(run.artifact("hello").starts_with(project.root.join("build").join(target).join("debug/bin")));
        assert_eq!(project.execute(&run.artifact("hello"), &[]), EXPECTED);
        let has_debug_data = holds(&run.artifact("host"), if target == MSVC { b"host.pdb" } else { b".debug_info" });
        assert!(has_debug_data, "{target}");
    }
}

#[test]
fn a_built_tree_runs_after_it_is_moved() {
    let project = Project::copy_of("examples/hello-ops");
    project.build(&[]);
    std::fs::rename(project.built(""), project.root.join("moved")).unwrap();
    assert_eq!(project.execute(&project.root.join("moved/bin/hello"), &[]), EXPECTED);
}
