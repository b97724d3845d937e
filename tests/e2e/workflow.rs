//! Profiles, `test`, `clean`, `doctor`, `init`, and what shells and editors get.

use crate::support::*;

#[test]
fn a_profile_builds_on_another_in_a_directory_of_its_own() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [profile.checked]
        inherits = "debug"
        flags = ["-fsanitize=address"]
        defines = ["LEVEL=1"]
        [profile.paranoid]
        inherits = "checked"
        defines = ["LEVEL=2"]
        [library.core]
        sources = ["core.c"]
        when.'profile == "paranoid"'.defines = ["EXTRA=10"]
        [executable.main]
        sources = ["main.c"]
        deps = ["core"]
        --- core.c
        #if !defined(__SANITIZE_ADDRESS__) || defined(NDEBUG)
        #error wrong flags
        #endif
        int level(void) { return LEVEL + EXTRA; }
        --- main.c
        #include <stdio.h>
        int level(void); int main(void) { printf("%d\n", level()); }
        "#,
    )
    .with("ASAN_OPTIONS", "detect_leaks=0");
    let program = project.build(&["--profile", "paranoid"]).artifact("main");
    assert!(program.ends_with("paranoid/bin/main"));
    assert_eq!(project.execute(&program, &[]), "12\n");
    project.edit("opforge.toml", "\"debug\"", "\"paranoid\"");
    project.human(&["build", "--profile", "checked"]).expect(2).says(&["inherits from itself"]);
}

#[test]
fn a_defaulted_backend_is_announced_unless_a_variable_chooses() {
    let project = Project::copy_of("examples/hello-ops");
    project
        .human(&["build"])
        .expect(0)
        .says(&["note: `backend` was not set, so it is `cpu`", "-D backend=cpu|sycl|cuda"]);
    project.edit("opforge.toml", "announce = true", "announce = true, env = 'BACKEND'");
    assert!(!Run::of(project.command(&["check"]).env("BACKEND", "sycl")).expect(0).stderr.contains("was not set"));
    Run::of(project.command(&["check"]).env("BACKEND", "rocm"))
        .expect(2)
        .says(&["cannot be `rocm`, which is what BACKEND holds"]);
}

const TESTS: &str = r#"
    --- opforge.toml
    [executable.echo]
    sources = ["echo.c"]
    [test.echo]
    args = ["a b", 0]
    prints = "a b"
    [test.wrong-status]
    run = "echo"
    args = ["shown", 3]
    [test.wrong-output]
    run = "echo"
    args = ["x", 0]
    prints = ["x", "y"]
    [test.script]
    command = ["sh", "-c", 'test -d "$OPFORGE_BUILD_DIR/bin" && test "$WORD" = "a=b" && test -f echo.c']
    env = ["WORD=a=b"]
    [test.slow]
    command = ["sleep", "600"]
    timeout = 0
    --- echo.c
    #include <stdio.h>
    int main(int count, char** words) { printf("%s\n", words[1]); return words[2][0] - '0'; }
"#;

#[requires(clang, wine)]
#[test]
fn tests_pass_or_say_why_not() {
    for target in [LINUX, MSVC] {
        let project = Project::new(TESTS).for_target(target);
        let run = project.opforge(&["test"]).expect(1);
        let results: Vec<String> =
            run.events("test").iter().map(|test| format!("{}: {}", test["name"], test["failure"])).collect();
        let expected = [
            r#""echo": null"#,
            r#""wrong-status": "it ended with exit status: 3""#,
            r#""wrong-output": "it did not print `y`""#,
            r#""script": null"#,
            r#""slow": "it was still running after 0 s""#,
        ];
        assert_eq!(results, expected);
        assert_eq!((run.events("finished").len(), run.stdout.ends_with("\"success\":false}\n")), (1, true));
        project.human(&["test", "status"]).expect(1).says(&["shown\n0 passed, 1 failed"]);
        project.human(&["test", "echo", "script"]).expect(0).says(&["2 passed, 0 failed"]);
        project.human(&["test", "absent"]).expect(2).says(&["the tests are echo, wrong-status"]);
    }
}

#[requires(clang, mingw)]
#[test]
fn clean_deletes_what_was_built_and_nothing_else() {
    for target in TARGETS {
        let project = Project::copy_of("examples/hello-ops").for_target(target);
        project.add("--- bin/script\n--- obj/mine.o\n--- lib/notes");
        let options = ["--build-dir", ".", "--profile", "debug"];
        let before = Run::of(project.tool("find").args(["-type", "f"])).stdout;
        project.build(&options);
        project.write("opforge.toml", "broken");
        project.human(&[&["clean"], &options[..]].concat()).expect(0);
        let after = Run::of(project.tool("find").args(["-type", "f", "!", "-path", "./.opforge/lock"])).stdout;
        assert_eq!(after.lines().collect::<std::collections::BTreeSet<_>>(), before.lines().collect());
    }
}

#[test]
fn init_writes_a_manifest_that_works_and_never_replaces_one() {
    let project = Project::copy_of("examples/hello-ops");
    project.human(&["init"]).expect(2).says(&["exists already"]);
    std::fs::remove_file(project.root.join("opforge.toml")).unwrap();
    project.human(&["init"]).expect(0);
    let manifest = project.read("opforge.toml");
    assert!(
        ["include = [\"include\"]", "sources = [\"ops/*.cpp\"]\neach = \"op-{stem}\""]
            .iter()
            .all(|part| manifest.contains(part)),
        "{manifest}"
    );
    assert!(project.output_of("main", &["--deny", "warnings"]).ends_with("mean square: 30\n"));

    let draft = Project::copy_of("examples/sycl-cuda").human(&["init", "-n"]).expect(0).stdout;
    assert!(
        draft.contains("sources = [\"ops/*.cpp\"]\nlanguage = \"sycl\"")
            && draft.contains("[\"cuda/*.cu\", \"host/*.cpp\"]"),
        "{draft}"
    );
    Project::new("").human(&["init"]).expect(2).says(&["there is no C, C++, SYCL or CUDA source"]);
}

#[test]
fn init_takes_every_source_that_a_build_would() {
    let project = Project::new(
        r#"
        --- main.cpp
        #include <cstdio>
        int one(), two();
        int main() { std::printf("%d", one() + two()); }
        --- one.c++
        int one() { return 1; }
        --- two.C
        int two() { return 2; }
        "#,
    );
    project.human(&["init"]).expect(0);
    assert_eq!(project.output_of("main", &[]), "3");

    let draft = |files: &str| Project::new(files).human(&["init", "-n"]).expect(0).stdout;
    assert!(draft("--- scale.hip\n").contains("scale.hip"));
    assert!(!draft("--- scale.hip\n--- scale.cu\n").contains(".hip"));
}

#[requires(icpx, nvcc)]
#[test]
fn doctor_shows_each_tool_and_catches_a_host_that_nvcc_refuses() {
    let project = Project::new("");
    let tools = project.opforge(&["doctor"]).expect(0).events("tool");
    let version =
        |role: &str| tools.iter().find(|tool| tool["role"] == role).unwrap()["version"].as_str().unwrap().to_owned();
    assert!(version("SYCL").contains("2025.3") && version("CUDA").contains("12.9") && version("C++").contains("12.2"));

    let shown = Run::of(project.command(&["doctor"]).env("PATH", "/usr/bin:/bin")).expect(0).stdout;
    assert!(shown.contains("SYCL      not found") && shown.contains("icpx on PATH"), "{shown}");
    let shown = project.with("CXX", "g++ -w -D__GNUC__=99").human(&["doctor"]).expect(1).stdout;
    assert!(shown.contains("as its host compiler: unsupported GNU version"), "{shown}");
}

#[test]
fn bash_completes_a_command() {
    let project = Project::new("");
    project.write("completion", project.human(&["completions", "bash"]).expect(0).stdout);
    let script = ". ./completion; COMP_WORDS=(opforge che); COMP_CWORD=1; _opforge opforge che opforge; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Run::of(project.tool("bash").args(["-c", script])).expect(0).stdout, "check\n");
}

#[requires(python)]
#[test]
fn the_schema_takes_the_examples_and_refuses_a_slip() {
    let project = Project::copy_of("examples/hello-ops");
    project.write("schema.json", project.human(&["schema"]).expect(0).stdout);
    let validate = |path: &std::path::Path| {
        Run::of(project.tool("check-jsonschema").args(["--schemafile", "schema.json"]).arg(path))
    };
    validate("opforge.toml".as_ref()).expect(0);
    validate(&repository().join("examples/sycl-cuda/opforge.toml")).expect(0);
    project.edit("opforge.toml", ".each =", ".eech =");
    assert!(validate("opforge.toml".as_ref()).expect(1).stdout.contains("eech"));
}
