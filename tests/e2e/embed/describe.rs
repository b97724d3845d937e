//! Projects that are described in Rust.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use opforge::{Build, Diagnostic, ErrorKind, Event, Executable, Language, Library, LibraryKind, Value};

use crate::support::*;

fn described(project: &Project) -> opforge::Project {
    opforge::Project::new(&project.root)
}

/// The commands of a dry run, sorted.
fn commands(build: Build) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    let outcome = build.dry_run(true).run_with(|event| {
        if let Event::Finished(action, _) = event {
            commands.push(action.command.clone());
        }
    });
    outcome.unwrap();
    commands.sort();
    commands
}

#[requires(icpx, nvcc)]
#[test]
fn a_description_gives_the_commands_of_the_same_manifest() {
    let project = Project::copy_of("examples/hello-ops");
    let choice =
        |values: &[&str]| Value::table([("values", Value::from(values.to_vec())), ("default", values[0].into())]);
    let ops = Library::new("ops")
        .sources(["ops/*.cpp"])
        .when("backend == 'sycl'", |ops| ops.language(Language::Sycl))
        .when("backend == 'cuda'", |ops| ops.language(Language::Cuda))
        .when("layout == 'separate'", |ops| ops.each("op-{stem}"))
        .when("layout == 'buckets'", |ops| {
            ops.bucket("ops-pointwise", ["ops/Scale.cpp", "ops/Square.cpp"]).bucket("ops-other", ["ops/*.cpp"])
        })
        .set(r#"when.'layout == "merged"'.kind"#, "object");
    let description = described(&project)
        .set("options.backend", choice(&["cpu", "sycl", "cuda"]))
        .set("options.layout", choice(&["separate", "buckets", "merged"]))
        .set("defaults", Value::table([("std", "c++17"), ("include", "include")]))
        .when("backend == 'cuda'", |project| project.set("cuda.archs", [80]).set("cuda.archs", 90))
        .library(Library::new("host").sources(["host/*.cpp"]).deps(["ops"]).exports(["hello_*"]))
        .library(ops)
        .executable(Executable::new("hello").sources(["main.cpp"]).deps(["host"]));

    let mut seen = Vec::new();
    for (backend, layout) in [("cpu", "separate"), ("sycl", "buckets"), ("cuda", "merged")] {
        let with = |build: Build| commands(build.option("backend", backend).option("layout", layout));
        let ours = with(Build::of(description.clone()));
        assert_eq!(ours, with(Build::new(&project.root)));
        assert!(ours.len() > 6 && !seen.contains(&ours), "{ours:?}");
        seen.push(ours);
    }
}

#[test]
fn text_arrives_as_written_and_calls_add_up() {
    let project = Project::in_directory(
        "it's \"here\" é",
        r#"
        --- include/api.h
        const char* text(void);
        --- text.c
        const char* text(void) { return TEXT; }
        --- main.c
        #include <stdio.h>
        #include "api.h"
        int main(void) { printf("%s %d %d", text(), FIRST, SECOND); }
        "#,
    );
    let text = Library::new("te.xt").sources(["text.c"]).kind(LibraryKind::Module).kind(LibraryKind::Static);
    let description = described(&project)
        .library(text.defines([r##"TEXT="a \"b\" \\ ']} # é""##]).public_defines(["FIRST=1"]))
        .library(Library::new("te.xt").public_include([project.root.join("include")]))
        .set("library.'te.xt'.public.defines", "SECOND=2")
        .executable(Executable::new("main").sources(vec![String::from("main.c")]).deps(["te.xt"]));
    let outcome = Build::of(description).run().unwrap();
    assert!(outcome.artifact("te.xt").unwrap().path().ends_with("libte.xt.a"));
    assert_eq!(project.execute(outcome.artifact("main").unwrap().path(), &[]), r#"a "b" \ ']} # é 1 2"#);
    assert!(outcome.inputs().contains(&project.root.join("include/api.h")));
    assert!(outcome.inputs().iter().all(|path| path.is_file()));
}

/// The diagnostic must point at `line` of this file, and speak no TOML.
#[track_caller]
fn assert_at(diagnostic: &Diagnostic, line: u32, parts: &[&str]) {
    let text = diagnostic.to_string();
    assert_eq!(
        diagnostic.file.as_ref().unwrap().canonicalize().unwrap(),
        repository().join("tests/e2e/embed/describe.rs")
    );
    assert_eq!(diagnostic.line, Some(line), "{text}");
    assert!(text.contains("line!()"), "the source is not shown:\n{text}");
    let words = format!("{} {}", diagnostic.message, diagnostic.help.as_deref().unwrap_or(""));
    for part in parts {
        assert!(words.contains(part), "no `{part}` in:\n{text}");
    }
    for word in &["manifest", "TOML", "toml", "[library", "quotes"] {
        assert!(!words.contains(word), "{text}");
    }
}

#[test]
fn a_mistake_is_reported_at_its_call() {
    let project = Project::new("--- ops/a.c\nint a(void) { return 1; }");
    let ops = || Library::new("ops").sources(["ops/*.c"]);
    let bad_name = OsStr::from_bytes(b"\xFF.c");
    let libraries = [
        (ops().sources(["opz/*.c"]), line!(), "did you mean `ops/*.c`?"),
        (ops().deps(["nothing"]), line!(), "there is no library `nothing`"),
        (ops().set("defnes", ["A"]), line!(), "`Library::new(\"ops\")` has no key `defnes`"),
        (ops().set("kind", true), line!(), "`kind` takes text"),
        (ops().std("c++71"), line!(), "cannot be `c++71`"),
        (ops().defines(["A=\n"]), line!(), "line break"),
        (ops().set("cuda..rdc", true), line!(), "`cuda..rdc` is not a key"),
        (ops().set("sources.more", "b.c"), line!(), "the other call is at"),
        (ops().sources([bad_name]), line!(), "is not UTF-8"),
        (ops().when("windoze", |ops| ops.defines(["A"])), line!(), "did you mean `windows`?"),
        (Library::new("empty"), line!(), "add `.sources([\"src/*.cpp\"])`"),
    ];
    let projects = [
        (described(&project).library(ops()).set("lnk.infer", false), line!(), "did you mean `link`?"),
        (opforge::Project::new(&project.root), line!(), "the project has nothing to build"),
        (opforge::Project::new(project.root.join("none")).library(ops()), line!(), "there is no directory"),
    ];
    let libraries = libraries.map(|(library, line, part)| (described(&project).library(library), line, part));
    for (description, line, part) in libraries.into_iter().chain(projects) {
        let error = Build::of(description).run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert_at(&error.diagnostics()[0], line, &[part]);
    }
}

#[test]
fn a_hazard_gets_its_place_and_its_fix_in_rust() {
    let project = Project::new(
        "
        --- host.cpp
        int shared() { return 1; }
        --- op.cpp
        int shared();
        int op() { return shared(); }
        ",
    );
    let (op, line) = (Library::new("op").sources(["op.cpp"]).c_exports(["absent"]), line!());
    let host = Library::new("host").sources(["host.cpp"]).deps(["op"]);
    let description = described(&project).library(host).library(op);

    let report = Build::of(description.clone().set("link.infer", false)).check().unwrap();
    let undeclared = report.diagnostics.iter().find(|diagnostic| diagnostic.code == "undeclared-use").unwrap();
    assert_eq!((undeclared.file.clone(), undeclared.line), (Some(project.root.join("op.cpp")), Some(2)));
    assert_eq!(undeclared.help.as_deref(), Some(r#"add `.deps(["host"])` to `Library::new("op")`"#));

    assert_at(&Build::of(description).run().unwrap_err().diagnostics()[0], line, &["absent"]);
}
