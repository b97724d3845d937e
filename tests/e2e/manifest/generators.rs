//! `[generate.NAME]`.

use super::{NOTHING, shell};
use crate::support::*;

/// One op for each line of ops.txt, and a header that a second command writes.
const OPS: &str = r#"
    --- opforge.toml
    [generate.made]
    command = [["python3", "gen.py", "{{out}}"], ["cp", "scale.h", "{{out}}/sub/scale.h"]]
    inputs = "*.txt"
    [library.ops]
    sources = "{{made}}/*.cpp"
    each = "op-{stem}"
    deps = "made"
    [executable.main]
    sources = "main.cpp"
    deps = "ops"
    [executable.other]
    sources = "main.cpp"
    --- gen.py
    import glob, os, sys, time
    os.mkdir(sys.argv[1] + "/sub")
    for line in sorted(line for name in glob.glob("*.txt") for line in open(name) if line[0] != "%"):
        name, value = line.split()
        if value == "fail":
            sys.exit("cannot make " + name)
        if os.path.exists("stall") and name == "b":
            open("stalled", "w")
            time.sleep(600)
        with open(f"{sys.argv[1]}/{name}.cpp", "w") as file:
            file.write(f'#include <stdio.h>\n#include "sub/scale.h"\nstatic int x = printf("%d\\n", {value} * SCALE);\n')
    --- ops.txt
    a 1
    b 2
    --- scale.h
    #define SCALE 10
    --- main.cpp
    int main() {}
"#;

fn numbers(project: &Project) -> Vec<String> {
    let mut lines: Vec<String> = project.output_of("main", &[]).lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

#[requires(python)]
#[test]
fn a_family_follows_a_directory_of_unknown_outputs() {
    let project = Project::in_directory("a b [ü]", OPS);
    assert_eq!(project.build(&["other"]).subjects("generate"), NOTHING, "nothing that is built reaches it");
    assert_eq!(numbers(&project), ["10", "20"]);
    assert_eq!(project.build(&[]).actions(), NOTHING);

    project.edit("ops.txt", "a 1", "% the same bytes come out\na 1");
    assert_eq!(project.build(&[]).actions(), ["generate made"]);
    project.edit("ops.txt", "b 2", "b 3");
    assert_eq!(project.build(&[]).subjects("link"), ["op-b"]);
    project.write("more.txt", "c 4\n");
    project.edit("ops.txt", "a 1\n", "");
    assert_eq!(numbers(&project), ["30", "40"]);
    assert_eq!(listing(&project.built("lib")), ["libop-b.so", "libop-c.so"]);

    // Neither file is among `inputs`.
    project.edit("scale.h", "10", "100");
    assert_eq!(numbers(&project), ["300", "400"]);
    project.edit("gen.py", "* SCALE", "+ SCALE");
    assert_eq!(numbers(&project), ["103", "104"]);

    for damage in ["rm b.cpp", "echo 'int x = 1 / 0' > c.cpp", "cp b.cpp stray.cpp", "rm -r ../made"] {
        shell(&project, &format!("cd build/*/release/.opforge/gen/made; {damage}"));
        assert_eq!(project.build(&[]).actions(), ["generate made"], "{damage}");
    }
    Run::of(&mut project.command(&["clean"])).expect(0);
    assert!(!project.built(".opforge/gen").exists());
}

#[requires(python)]
#[test]
fn a_failed_or_killed_run_leaves_nothing_that_is_trusted() {
    let project = Project::new(OPS);
    project.build(&[]);
    project.edit("ops.txt", "b 2", "b fail");
    for _ in 0..2 {
        assert_eq!(project.opforge(&["build"]).expect(1).says(&["cannot make b"]).actions(), ["generate made"]);
    }
    project.edit("ops.txt", "b fail", "b 2");
    assert_eq!(project.build(&[]).actions(), ["generate made"]);

    project.write("stall", "");
    project.edit("ops.txt", "a 1", "a 5");
    let mut child = project.command(&["build"]).stderr(std::process::Stdio::null()).spawn().unwrap();
    while !project.root.join("stalled").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    std::fs::remove_file(project.root.join("stall")).unwrap();
    project.edit("ops.txt", "a 5", "a 1");
    assert_eq!(numbers(&project), ["10", "20"]);
}

const CHAIN: &str = r##"
    --- opforge.toml
    [project]
    version = "2.5"
    [options]
    fast = { default = false }
    [generate.config]
    templates = "config.h.in"
    values = ["VERSION={{version}}", "FAST={{fast}}"]
    [generate.number]
    command = ["./number.sh", "{{out}}/number.d"]
    stdout = "number.txt"
    depfile = "number.d"
    env = "EXTRA=0"
    [generate.code]
    command = ["sed", "s/.*/int answer(void) { return &; }/", "{{number}}/number.txt"]
    stdout = "answer.c"
    [executable.main]
    sources = ["main.c", "{{code}}/answer.c"]
    deps = "config"
    --- config.h.in
    #define VERSION "@VERSION@"
    #cmakedefine01 FAST
    --- main.c
    #include <stdio.h>
    #include "config.h"
    int answer(void);
    int main(void) { printf("%s %d %d\n", VERSION, FAST, answer()); }
    --- hidden
    4
"##;

fn chain() -> Project {
    let project = Project::new(CHAIN);
    project.script("number.sh", "echo 'x: hidden' > \"$1\"; echo $(cat hidden)$EXTRA; echo remark >&2; touch ran");
    project
}

#[test]
fn generators_feed_each_other_and_fill_templates() {
    let project = chain();
    assert_eq!(project.output_of("main", &[]), "2.5 0 40\n");
    project.write("hidden", "4\n\n");
    assert_eq!(project.build(&[]).actions(), ["generate number"]);
    project.write("hidden", "7");
    assert_eq!(project.output_of("main", &["-D", "fast=on"]), "2.5 1 70\n");
    project.edit("opforge.toml", "EXTRA=0", "EXTRA=1");
    assert_eq!(project.output_of("main", &[]), "2.5 0 71\n");
    project.edit("config.h.in", "@VERSION@", "@VERSON@");
    project.human(&["build"]).expect(1).says(&["config.h.in:1", "`@VERSON@` has no value"]);
}

#[test]
fn check_and_dry_runs_start_no_generator() {
    let project = chain();
    let check = project.opforge(&["check"]).expect(0);
    assert_eq!(check.findings(), NOTHING, "what is missing is no reason to call `answer` unresolved");
    assert!(check.stdout.contains("what generator `code` makes is missing or old"));
    let planned = project.build(&["-n"]);
    assert_eq!(planned.subjects("generate"), ["code", "config", "number"]);
    assert_eq!(planned.subjects("compile").len(), 2);
    assert!(!project.root.join("ran").exists() && !project.built(".opforge/gen").exists());

    assert_eq!(project.build(&["code"]).actions(), ["generate code", "generate number"]);
    project.build(&[]);
    assert_eq!(project.build(&["-n"]).actions(), NOTHING);
    assert_eq!(project.opforge(&["check"]).expect(0).events("diagnostic").len(), 0);
    project.write("hidden", "5");
    assert!(project.opforge(&["check"]).expect(0).stdout.contains("generator `number`"));
}

#[test]
fn independent_generators_run_at_once() {
    let project = Project::new("--- main.c\nint main(void) { return 0; }");
    project.script("meet.sh", "touch $1; for _ in $(seq 6000); do [ -e $2 ] && exit; sleep 0.01; done; exit 1");
    let table = |own, other| format!("[generate.{own}]\ncommand = ['./meet.sh', '{own}.here', '{other}.here']\n");
    project.write(
        "opforge.toml",
        table("a", "b") + &table("b", "a") + "[executable.main]\nsources = 'main.c'\ndeps = ['a', 'b']",
    );
    assert_eq!(project.build(&["-j2"]).subjects("generate"), ["a", "b"]);
}

#[requires(clang, mingw, wine)]
#[test]
fn a_generator_runs_one_of_the_projects_programs_built_for_this_machine() {
    for target in [LINUX, MINGW] {
        let project = Project::new(
            r#"
            --- opforge.toml
            [defaults]
            deps = "table"
            [generate.table]
            command = ["maker"]
            stdout = "table.h"
            [library.base]
            sources = "base.c"
            [executable.maker]
            sources = "maker.c"
            deps = "base"
            [executable.main]
            sources = "main.c"
            deps = "base"
            --- base.c
            int base(void) { return 20; }
            --- maker.c
            #include <stdio.h>
            int base(void);
            int main(void) { printf(" #define VALUE %d\n", base() + 1); }
            --- main.c
            #include <stdio.h>
            #include "table.h"
            int main(void) { printf("%d\n", VALUE); }
            "#,
        )
        .for_target(target);
        assert_eq!(project.output_of("main", &[]), "21\n");
        assert_eq!(project.build(&[]).actions(), NOTHING);
        project.edit("base.c", "20", "30");
        assert_eq!(project.build(&["-n"]).subjects("generate"), ["table"]);
        assert_eq!(project.output_of("main", &[]), "31\n");
        project.edit("opforge.toml", "\"base.c\"", "\"base.c\"\ninclude = '{{table}}'");
        project.human(&["build"]).expect(2).says(&["generator `table` runs a program that needs its outputs"]);
    }
}

#[test]
fn mistakes_get_their_line_and_a_fix() {
    for (table, code, words) in [
        ("command = 'python3 gen.py'", 2, r#"write `["python3", "gen.py"]`"#),
        ("command = ['cat', 'a', '>', 'b']", 2, "use `stdout"),
        ("inputs = 'main.c'", 2, "does nothing"),
        ("command = 'true'\ninputs = 'mian.c'", 2, "did you mean `main.c`?"),
        ("command = 'true'\noutputs = '../x.c'", 2, "is not in the generator's directory"),
        ("command = 'true'\ndeps = 'h'\n[generate.h]\ncommand = ['ls', '{{g}}']", 2, "wait for each other"),
        ("command = 'no-such-program'", 1, "neither on PATH nor"),
        ("command = 'true'\noutputs = 'x.c'", 1, "did not write"),
        ("command = 'true'\ndepfile = 'x.d'", 1, "did not write its depfile"),
        ("command = ['touch', '{{out}}/y.c']", 2, "matches no file"),
    ] {
        let project = Project::new("--- main.c\nint main(void) { return 0; }");
        project.write(
            "opforge.toml",
            format!("[executable.main]\nsources = ['main.c', '{{{{g}}}}/x.c']\n[generate.g]\n{table}"),
        );
        let run = project.human(&["build"]).expect(code).says(&[words]);
        assert!(words.starts_with("did not") || run.stderr.contains("opforge.toml:"), "{}", run.stderr);
    }
}

#[test]
fn a_generator_makes_a_library_that_is_imported() {
    let project = Project::new(
        r#"
        --- opforge.toml
        [options]
        defines = { default = ["-DA=1", "-DB=2"] }
        [generate.build-vendor]
        command = ["gcc", "-shared", "-fPIC", "vendor.c", "-o", "{{out}}/libvendor.so", "{{defines}}"]
        when.linux.command = ["-DC=100"]
        [import.vendor]
        root = "{{build-vendor}}"
        libs = "vendor"
        [executable.main]
        sources = "main.c"
        deps = "vendor"
        --- vendor.c
        int vendor(void) { return A + B + C; }
        --- main.c
        #include <stdio.h>
        int vendor(void); int main(void) { printf("%d\n", vendor()); }
        "#,
    );
    assert_eq!(project.opforge(&["check"]).expect(0).findings(), NOTHING);
    assert_eq!(project.build(&["-n"]).subjects("generate"), ["build-vendor"]);
    assert_eq!(project.output_of("main", &[]), "103\n");
    let list = ["-D", "defines=-DA=10 * 2;-DB=30"];
    assert_eq!(project.output_of("main", &list), "150\n");
    project.opforge(&["install", "--prefix", "stage", list[0], list[1]]).expect(0);
    assert_eq!(shell(&project, "rm -r build; stage/bin/main"), "150\n");
}
