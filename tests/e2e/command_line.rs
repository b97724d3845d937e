//! Options, exit statuses, and what is printed.

use serde_json::Value;

use crate::support::*;

const TWO_PROGRAMS: &str = r#"
    --- opforge.toml
    [library.core]
    sources = ["core.c"]
    exports = []
    [executable.first]
    sources = ["first.c"]
    deps = ["core"]
    [executable.second]
    sources = ["second.c"]
    deps = ["core"]
    --- core.c
    int one(void) { return 1; }
    int two(void) { return 2; }
    --- first.c
    #include <stdio.h>
    int one(void);
    int main(int count, char** words) { printf("%d %s\n", one(), words[count - 1]); return count - 1; }
    --- second.c
    #include <stdio.h>
    int two(void);
    int main(void) { printf("%d\n", two()); }
"#;

#[requires(clang, mingw)]
#[test]
fn run_passes_on_arguments_output_and_status() {
    for target in TARGETS {
        let project = Project::new(TWO_PROGRAMS).for_target(target);
        let run = project.human(&["run", "first", "--", "-j", "a b"]).expect(2);
        assert_eq!(run.stdout.trim_end(), "1 a b");
    }
    Project::new(TWO_PROGRAMS).human(&["run"]).expect(2).says(&["more than one executable", "`first` and `second`"]);
}

#[test]
fn naming_a_target_builds_it_and_leaves_the_others_working() {
    let project = Project::new(TWO_PROGRAMS);
    assert_eq!(project.build(&["first"]).actions(), ["compile core.c", "compile first.c", "link core", "link first"]);
    let second = project.build(&[]).artifact("second");
    project.edit("core.c", "return 2", "return 3");
    assert_eq!(project.build(&["first"]).actions(), ["compile core.c", "link core"]);
    assert_eq!(project.execute(&second, &[]), "3\n");
    project.human(&["build", "frist"]).expect(2).says(&["no library or executable `frist`", "did you mean `first`?"]);
}

#[test]
fn a_program_that_was_not_asked_for_is_not_blamed() {
    let project = Project::new(TWO_PROGRAMS);
    project.edit("opforge.toml", "exports = []", "kind = 'static'");
    project.write("core.c", "int own(void);\nint main(void) { return own(); }");
    ["first.c", "second.c"].iter().for_each(|source| project.write(source, "int own(void) { return 0; }"));
    project.opforge(&["check", "first"]).expect(0);
    project.build(&["first"]);
    project.write("second.c", "int absent(void);\nint own(void) { return absent(); }");
    project.opforge(&["build"]).expect(1);
    assert_eq!(project.build(&["first"]).findings(), [""; 0]);
}

#[test]
fn a_dry_run_lists_what_would_run_and_writes_nothing() {
    let project = Project::new(TWO_PROGRAMS);
    let planned = project.build(&["-n"]);
    assert!(!project.root.join("build").exists());
    assert!(planned.events("action").iter().all(|action| action["status"] == "planned"));
    assert_eq!(planned.actions(), project.build(&[]).actions());
    assert_eq!(project.build(&["-n"]).actions(), [""; 0]);

    project.edit("core.c", "return 2", "return 3");
    let shown = project.human(&["build", "-n", "-v"]).expect(0).stdout;
    assert!(shown.contains("compile core.c (core.c changed)\n") && shown.contains(" -c -x c core.c\n"), "{shown}");
    assert_eq!(project.build(&["-n"]).actions(), project.build(&[]).actions());
}

#[test]
fn keep_going_counts_failures_and_finishes_what_is_independent() {
    let project = Project::new(
        "--- opforge.toml\n[library.bad]\nsources = 'bad*.c'\n[library.good]\nsources = 'good.c'\n--- good.c\nint good;",
    );
    for index in 1..=3 {
        project.write(&format!("bad{index}.c"), "not C");
    }
    let failures = |limit| {
        let run = project.opforge(&["build", "-j1", "-k", limit]).expect(1);
        assert_eq!(run.events("finished")[0]["success"], false);
        (run.events("action").iter().filter(|action| action["status"] == "failed").count(), run.subjects("link"))
    };
    assert_eq!(failures("1"), (1, vec![]));
    assert_eq!(failures("2"), (2, vec![]));
    assert_eq!(failures("0"), (3, vec!["good".to_owned()]));
}

#[test]
fn jobs_run_side_by_side_and_their_output_stays_whole() {
    let project = Project::new("--- opforge.toml\n[library.both]\nsources = '*.c'\n--- a.c\nint a;\n--- b.c\nint b;");
    // Each prints a line, waits until the other has, and prints another.
    let compiler = project.script(
        "cc.sh",
        r#"case "$*" in *" -c -x c a.c"*) me=a other=b ;; *" -c -x c b.c"*) me=b other=a ;; *) exec gcc "$@" ;; esac
        echo "$me starts"; touch "$me.started"
        timeout 60 sh -c "until [ -e $other.started ]; do sleep 0.01; done" || exit 1
        echo "$me ends" >&2; exec gcc "$@""#,
    );
    let run = project.with("CC", compiler).human(&["build", "-j2"]).expect(0);
    let run = run.says(&[
        "compile a.c\na starts\na ends\n",
        "compile b.c\nb starts\nb ends\n",
        "finished: 2 compiles and 1 link",
    ]);
    assert!(!run.stderr.contains(['\x1b', '\r']), "plain lines where there is no terminal");
}

#[test]
fn one_job_runs_one_tool_at_a_time() {
    let project = Project::new(TWO_PROGRAMS);
    let script = r#"mkdir busy || touch overlapped; gcc "$@"; status=$?; sleep 0.05; rmdir busy; exit $status"#;
    let compiler = project.script("cc.sh", script);
    let project = project.with("CC", compiler);
    assert_eq!(project.build(&["-j1"]).actions().len(), 6);
    // The stored graph serves this edit.
    project.build(&["-j1"]);
    project.edit("core.c", "return 1", "return 3");
    assert_eq!(project.build(&["-j1"]).subjects("compile"), ["core.c"]);
    assert!(!project.root.join("overlapped").exists());
}

#[test]
fn a_terminal_gets_a_live_display_and_colour_rebuilds_nothing() {
    let project = Project::new(TWO_PROGRAMS).with("TERM", "xterm");
    project.edit("core.c", "int one", "#warning careful\nint one");
    let line = format!("'{}' build", OPFORGE);
    let screen =
        Run::of(project.tool("script").env_remove("NO_COLOR").args(["-qec", &line, "/dev/null"])).expect(0).stdout;
    assert!(screen.contains('━') || screen.contains('─'), "{screen}");
    assert!(screen.contains("\x1b[01;35m") && screen.contains("careful"), "the compiler's own colours: {screen}");
    assert!(!screen.contains("] link"), "{screen}");
    assert_eq!(project.build(&[]).actions(), [""; 0]);
}

#[test]
fn compile_commands_can_be_replayed_even_after_a_failed_build() {
    let project = Project::new(TWO_PROGRAMS);
    project.write("first.c", "not C");
    project.opforge(&["build"]).expect(1);
    project.write("first.c", "int first;");
    let entries: Vec<Value> = serde_json::from_str(&project.read(project.built("compile_commands.json"))).unwrap();
    assert_eq!(entries.len(), 3);
    for entry in entries {
        let arguments: Vec<String> = serde_json::from_value(entry["arguments"].clone()).unwrap();
        let _ = std::fs::remove_file(entry["output"].as_str().unwrap());
        Run::of(project.tool(&arguments[0]).args(&arguments[1..]).current_dir(entry["directory"].as_str().unwrap()))
            .expect(0);
        assert!(["file", "output"].iter().all(|key| std::path::Path::new(entry[key].as_str().unwrap()).is_file()));
    }
}

#[test]
fn the_manifest_is_found_from_a_subdirectory_or_with_dash_c() {
    let project = Project::new(TWO_PROGRAMS);
    project.write("deep/down/note", "");
    Run::of(project.command(&["build"]).current_dir(project.root.join("deep/down"))).expect(0);
    Run::of(project.command(&["-C", project.root.to_str().unwrap(), "build"]).current_dir("/"))
        .expect(0)
        .says(&["nothing to do"]);
    project.human(&["build", "-C", "deep"]).expect(2).says(&["there is no manifest at"]);
    project.human(&["build", "-C", "absent"]).expect(2).says(&["cannot enter absent"]);
}

#[test]
fn options_before_and_after_the_command_add_up() {
    let project = Project::copy_of("examples/hello-ops");
    let run =
        project.opforge(&["-D", "layout=merged", "--build-dir", "build", "build", "-D", "backend=cpu", "-n"]).expect(0);
    assert_eq!(run.subjects("link"), ["hello", "host"]);
}

#[test]
fn bad_usage_exits_with_2_and_a_fix() {
    let project = Project::copy_of("examples/hello-ops");
    let refused =
        |arguments: &[&str], help: &str| Run::of(project.command(&["build"]).args(arguments)).expect(2).says(&[help]);
    refused(&["-D", "layout=marged"], "did you mean `merged`?");
    refused(&["-D", "layuot=merged"], "did you mean `layout`?");
    refused(&["--profile", "relase"], "did you mean `release`?");
    refused(&["--target", "sparc-sun-solaris"], "x86_64-pc-windows-msvc");
    refused(&["--deny", "dll-cylce"], "did you mean `dll-cycle`?");
    assert!(!project.root.join("build").exists());
}

#[test]
fn a_manifest_error_shows_its_line_to_people_and_to_programs() {
    let project = Project::new(TWO_PROGRAMS);
    project.edit("opforge.toml", "exports", "exprots");
    project.human(&["build"]).expect(2).says(&[
        "opforge.toml:3:1",
        "3 | exprots = []\n  | ^^^^^^^\n",
        "help: did you mean `exports`?",
    ]);
    let run = project.opforge(&["build"]).expect(2);
    let diagnostic = run.diagnostic("manifest");
    assert_eq!(
        (&diagnostic["line"], diagnostic["file"].as_str()),
        (&Value::from(3), project.root.join("opforge.toml").to_str())
    );
    assert_eq!(run.stdout.lines().last(), Some(r#"{"event":"finished","success":false}"#));
}

#[test]
fn a_missing_toolchain_says_where_it_was_looked_for_before_anything_compiles() {
    let project =
        Project::copy_of("examples/hello-ops").with("PATH", "/usr/bin:/bin").with("ONEAPI_ROOT", "/no/oneapi");
    let run = project.opforge(&["build", "-D", "backend=sycl"]).expect(1);
    assert!(run.diagnostic("toolchain")["message"].as_str().unwrap().contains("/no/oneapi/compiler/latest/bin/icpx"));
    assert_eq!(run.actions(), [""; 0]);
    project.with("CXX", "no-such-compiler").human(&["build"]).expect(1).says(&["CXX names `no-such-compiler`"]);
}

#[requires(clang, mingw)]
#[test]
fn the_usual_variables_choose_tools_and_flags() {
    let project = Project::new("--- opforge.toml\n[executable.main]\nsources = 'main.cpp'");
    project.write("main.cpp", "#include <stdio.h>\nint main() { printf(\"%s %s\\n\", WORD, __VERSION__); }");
    let project = project
        .with("CXX", "clang++ -Wall")
        .with("CXXFLAGS", r#"'-DWORD="two words"'"#)
        .with("LDFLAGS", "-Wl,-Map=link.map");
    let output = project.output_of("main", &[]);
    assert!(output.starts_with("two words ") && output.contains("Clang"), "{output}");
    assert!(project.root.join("link.map").exists());
    // The compiler for this machine is passed over in a cross build.
    let project = project.with("CXX", "g++").with("LDFLAGS", "").for_target(MINGW);
    assert!(project.output_of("main", &[]).contains("posix"));
}

#[test]
fn the_library_builds_reports_and_fails_with_the_compilers_words() {
    let project = Project::copy_of("examples/hello-ops");
    let build = opforge::Build::new(project.root.join("opforge.toml"))
        .option("layout", "merged")
        .build_dir(project.root.join("out"));
    let mut links = 0;
    let outcome = build.run_with(|event| {
        links += usize::from(
            matches!(event, opforge::Event::Finished(action, _) if action.kind == opforge::ActionKind::Link),
        )
    });
    assert!(project.execute(outcome.unwrap().artifact("hello").unwrap().path(), &[]).starts_with("4 ops"));
    assert_eq!(links, 2);

    project.write("main.cpp", "#error no good");
    let error = build.run().unwrap_err();
    assert_eq!(error.kind(), opforge::ErrorKind::Failed);
    assert!(error.to_string().contains("cannot compile main.cpp") && error.to_string().contains("no good"), "{error}");
}
