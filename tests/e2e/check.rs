//! `check`, `graph` and `explain`.

use serde_json::{Value, json};

use crate::support::*;

/// Each edge with this evidence as `FROM → TO`, sorted.
fn edges(run: &Run, evidence: &str) -> Vec<String> {
    let edges = run.events("edge").into_iter().filter(|edge| edge["evidence"] == evidence);
    let mut edges: Vec<String> =
        edges.map(|edge| format!("{} → {}", edge["from"].as_str().unwrap(), edge["to"].as_str().unwrap())).collect();
    edges.sort();
    edges
}

#[requires(clang, mingw)]
#[test]
fn sources_and_objects_give_the_same_edges() {
    for target in TARGETS {
        let project = Project::copy_of("examples/hello-ops").for_target(target);
        let before = project.opforge(&["check"]).expect(0);
        assert_eq!(
            (edges(&before, "declared").len(), edges(&before, "object").len(), before.findings().len()),
            (5, 0, 0)
        );
        let sources = edges(&before, "source");
        assert!(
            sources.contains(&"op-MeanSquare → op-Square".to_owned()) && sources.contains(&"op-Noop → host".to_owned())
        );

        project.build(&[]);
        let after = project.opforge(&["check"]).expect(0);
        assert_eq!((edges(&after, "source"), edges(&after, "object")), (sources.clone(), sources));
        assert_eq!(after.events("scan")[0], json!({ "event": "scan", "sources": 6, "unscanned": 0, "objects": 6 }));

        project.edit("ops/MeanSquare.cpp", "  square(values, count);\n", "");
        let edited = project.opforge(&["check"]).expect(0);
        assert_eq!(edited.events("scan")[0]["objects"], 5, "an outdated object is not believed");
        assert!(!edited.stdout.contains(r#""from":"op-MeanSquare","symbols":["hello::square"#));
    }
}

#[test]
fn check_starts_no_process_even_where_there_are_objects() {
    let project = Project::copy_of("examples/hello-ops");
    let compiler = project.script("cxx.sh", r#"echo started >> log; exec g++ "$@""#);
    let project = project.with("CXX", compiler);
    project.opforge(&["check"]).expect(0);
    assert!(!project.root.join("log").exists());
    project.build(&[]);
    let log = project.read("log");
    assert_eq!(project.opforge(&["check"]).expect(0).events("scan")[0]["objects"], 6);
    assert_eq!(project.read("log"), log);
}

#[test]
fn the_gpu_examples_are_checked_for_windows_with_no_toolchain() {
    for (example, options) in
        [("hello-ops", "backend=sycl"), ("hello-ops", "backend=cuda"), ("sycl-cuda", "host-pass=cxx")]
    {
        let project = Project::copy_of(&format!("examples/{example}")).for_target(MSVC).with("PATH", "");
        let run = project.opforge(&["check", "-D", options, "--deny", "warnings"]).expect(0);
        assert!(
            edges(&run, "source").iter().any(|edge| edge.starts_with("op-") && edge.contains("→ op-")),
            "{}",
            run.stdout
        );
    }
}

const VARIABLE: &str = r#"
    --- opforge.toml
    [library.ops]
    sources = ["*.cpp"]
    each = "{stem}"
    --- a.cpp
    extern int counter;
    int a() {
    #if defined(_MSC_VER) && !defined(MENDED)
      return counter;
    #else
      return 0;
    #endif
    }
    --- b.cpp
    int counter;
"#;

#[requires(clang)]
#[test]
fn the_scan_sees_the_targets_macros_and_those_of_flags_and_variables() {
    let project = Project::new(VARIABLE);
    assert_eq!(edges(&project.opforge(&["check"]).expect(0), "source"), [""; 0]);
    let project = project.for_target(MSVC);
    project.opforge(&["check"]).expect(1);
    project.edit("opforge.toml", "each", "flags = ['/DMENDED']\neach");
    project.opforge(&["check"]).expect(0);
    project.edit("opforge.toml", "'/DMENDED'", "");
    project.with("CXXFLAGS", "-DMENDED").build(&[]);
}

#[requires(clang)]
#[test]
fn a_guess_never_stops_a_build() {
    let project = Project::new(VARIABLE).for_target(MSVC).with("INCLUDE", "sdk");
    project.write("sdk/config.h", "#define MENDED");
    project.edit("a.cpp", "extern", "#include <config.h>\nextern");
    let run = project.opforge(&["check"]).expect(0);
    assert_eq!(
        (run.findings(), &run.diagnostic("scan")["severity"]),
        (vec!["warning data-import".to_owned()], &json!("note"))
    );
    assert_eq!(project.build(&["--deny", "warnings"]).findings(), [""; 0]);
    project.edit("b.cpp", "counter;", "counter = 1;");
    assert_eq!(
        project.opforge(&["check"]).expect(0).findings(),
        [""; 0],
        "the one object that is up to date settles it"
    );
}

#[test]
fn sources_that_cannot_be_scanned_are_counted() {
    let project = Project::new(VARIABLE).for_target(MSVC);
    project.add("--- loop.h\n#include \"loop.h\"\n--- c.cpp\n#include \"loop.h\"");
    project.human(&["check"]).expect(0).says(&[
        "1 source could not be scanned",
        "loop.h:1",
        "3 sources, 1 NOT SCANNED",
    ]);
}

#[test]
fn uses_of_a_prebuilt_library_are_known_by_its_headers() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [defaults]
        include = ["vendor/include"]
        [import.vendor]
        headers = ["../project/vendor/include/*.h"]
        defines = ["ANSWER=41"]
        link-flags = ["vendor/libvendor.a"]
        [executable.main]
        sources = ["main.cpp"]
        --- vendor/include/vendor.h
        int prebuilt(int);
        --- vendor/vendor.cpp
        int prebuilt(int x) { return x + 1; }
        --- main.cpp
        #include <stdio.h>
        #include <vendor.h>
        int main() { printf("%d\n", prebuilt(ANSWER)); }
        "#,
    );
    let run = project.opforge(&["check"]).expect(0);
    assert_eq!(edges(&run, "source"), ["main → vendor"]);
    assert_eq!(run.diagnostic("unresolved-symbol")["help"], "add `deps = [\"vendor\"]` to `[executable.main]`");
    Run::of(project.tool("sh").args(["-c", "cd vendor && g++ -c vendor.cpp && ar qcs libvendor.a vendor.o"])).expect(0);
    project.edit("opforge.toml", "sources =", "deps = ['vendor']\nsources =");
    assert_eq!(project.opforge(&["check"]).expect(0).findings(), [""; 0]);
    assert_eq!(project.output_of("main", &[]), "42\n");
}

#[test]
fn deny_and_allow_on_the_command_line_overrule_the_manifest() {
    let project = Project::copy_of("examples/hello-ops");
    project.edit("opforge.toml", "[cuda]", "[diagnostics]\ndeny = ['dll-cycle']\n[cuda]");
    assert_eq!(project.opforge(&["check"]).expect(1).findings(), ["error dll-cycle"]);
    assert_eq!(project.opforge(&["build"]).expect(1).actions(), [""; 0]);
    assert!(!project.opforge(&["check", "--allow", "dll-cycle"]).expect(0).stdout.contains("dll-cycle"));
}

#[test]
fn sarif_has_the_finding_at_its_line() {
    let project = Project::new(VARIABLE).for_target(MSVC);
    project.human(&["check", "--sarif", "out.sarif"]).expect(1).says(&["error[data-import]"]);
    assert_eq!(
        project.human(&["check", "--message-format", "sarif"]).expect(1).stdout.trim(),
        project.read("out.sarif").trim()
    );
    let log: Value = serde_json::from_str(&project.read("out.sarif")).unwrap();
    let result =
        log["runs"][0]["results"].as_array().unwrap().iter().find(|result| result["level"] == "error").unwrap();
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&result["ruleId"], &place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("data-import"), &json!("a.cpp"), &json!(4))
    );
}

#[requires(graphviz)]
#[test]
fn graph_writes_each_format() {
    let project = Project::copy_of("examples/hello-ops");
    let graph: Value = serde_json::from_str(&project.human(&["graph", "--format", "json"]).expect(0).stdout).unwrap();
    assert_eq!(graph["cycles"], json!([["host", "op-MeanSquare", "op-Noop", "op-Scale", "op-Square"]]));
    project.write("graph.dot", project.human(&["graph"]).expect(0).stdout);
    assert!(Run::of(project.tool("dot").args(["-Tsvg", "graph.dot"])).expect(0).stdout.contains("MeanSquare"));
    project.human(&["graph", "-o", "graph.html"]).expect(0);
    assert!(
        project.read("graph.html").to_lowercase().starts_with("<!doctype html>")
            && project.read("graph.html").contains("hello::square")
    );
}

#[test]
fn explain_says_why_a_target_would_be_rebuilt() {
    let project = Project::copy_of("examples/hello-ops");
    project.build(&[]);
    assert_eq!(project.human(&["explain", "hello"]).expect(0).stdout, "hello is up to date\n");
    project.edit("include/backend.h", "#pragma once", "#pragma once\n");
    let reasons = project.human(&["explain", "op-Scale"]).expect(0).stdout;
    assert!(
        reasons.contains("compile ops/Scale.cpp: include/backend.h changed\n") && !reasons.contains("Noop"),
        "{reasons}"
    );
    project.human(&["explain", "dll-cylce"]).expect(2).says(&["dll-cycle"]);
}
